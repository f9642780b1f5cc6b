import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from firth import Counts, Tagger
from firth.web.models import catalogue
from firth.web.models.catalogue import Catalogue
from web.served import documents, serving, wait_for


def copied(source, target):
    target.parent.mkdir(exist_ok=True)
    (shutil.copytree if source.is_dir() else shutil.copy)(source, target)
    return target


def best_tag(client):
    reply = client.post("/v1/projects/live/suggest", data={"text": "bread yeast"})
    return reply.raise_for_status().json()["results"][0]["label"]


def settle(client):
    """One look notices a change, and the next loads it."""
    for served in [*client.catalogue] * 2:
        served.refresh()


def test_names_are_distinct_and_fit_in_a_url(models, tmp_path):
    files = ["a/tags.firth", "b/tags.firth", "a/my tags #1?.firth", "a/my-tags-1", "a/%"]
    paths = [copied(models / "plain.firth", tmp_path / file) for file in files]
    (tmp_path / "tags.txt").write_text("cat 1 0\ndog 0 1\n")
    names = [served.id for served in Catalogue([*paths, paths[0], tmp_path / "tags.txt"])]
    assert names == ["a-tags", "b-tags", "my-tags-1", "my-tags-1-2", "model", "tags"]


def test_a_replaced_model_takes_over_with_no_failed_request(models, tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "POLL_SECONDS", 0.01)
    path, stop = copied(models / "main.firth", tmp_path / "live.firth"), Event()
    with serving(path) as client, client.catalogue.watched(), ThreadPoolExecutor() as pool:

        def keep_asking():
            seen = set()
            while not stop.is_set():
                seen.add(best_tag(client))
            return seen

        askers = [pool.submit(keep_asking) for _ in range(3)]
        try:
            Tagger.train(documents({"new": "bread yeast", "other": "moon"})).save(path)
            wait_for(lambda: best_tag(client) == "new")
            path.write_bytes((models / "main.firth").read_bytes())  # in place, as cp does
            wait_for(lambda: best_tag(client) == "baking")
        finally:
            stop.set()
        assert set().union(*(asker.result() for asker in askers)) == {"baking", "new"}


@pytest.mark.parametrize("harm", ["cut", "emptied", "deleted", "another kind"])
def test_a_bad_replacement_keeps_the_old_model(models, tmp_path, caplog, harm):
    path = copied(models / "main.firth", tmp_path / "live.firth")
    whole = path.read_bytes()
    with serving(path) as client:
        other = (models / "words.firth").read_bytes()
        path.write_bytes({"cut": whole[:-9], "another kind": other}.get(harm, b""))
        if harm == "deleted":
            path.unlink()
        settle(client)
        settle(client)
        assert best_tag(client) == "baking"
        assert client.get("/api/models").json()["models"][0]["stale"]
        assert caplog.text.count("still serves its earlier model") == 1

        path.write_bytes(whole)
        settle(client)
        assert not client.get("/api/models").json()["models"][0]["stale"]


def test_a_file_that_is_still_growing_is_not_loaded(tmp_path):
    path = tmp_path / "glove.txt"
    path.write_text("cat 1 0\ndog 0 1\n")
    (served,) = Catalogue([path])
    for count in range(3, 6):
        path.write_text("".join(f"word{row} {row} 1\n" for row in range(count)))
        served.refresh()
        assert served.model.words == ["cat", "dog"]
    served.refresh()
    assert len(served.model) == 5


def test_counts_outlive_their_folder(models, tmp_path):
    path = copied(models / "pairs", tmp_path / "live")
    with serving(path) as client:

        def knows(word):
            return bool(client.get(f"/api/counts/live/ratios?a=the&b={word}").json()["results"])

        shutil.rmtree(path)
        assert knows("bread") and not knows("tide")
        Counts.build(["the tide is high"], min_count=1).save(path)
        settle(client)
        assert knows("tide") and not knows("bread")
