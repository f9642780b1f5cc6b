"""Models by name, from a small stand-in for the Hugging Face Hub and from its client's cache."""

import hashlib
import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
from huggingface_hub import constants, hf_api, hf_hub_download

from encoders import bag_of_embeddings
from firth import FirthError
from firth.encoder import Encoder
from firth.encoder.faults import EXAMPLE

GRAPH = "onnx/model.onnx"
_PATH = re.compile(
    r"(?:/api/models)?/([^/]+/[^/?]+)(?:/(revision|tree|resolve)/([^/?]+))?/?([^?]*)"
)


def digest(content):
    return hashlib.sha1(content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name, kind, revision, file = _PATH.match(self.path).groups()
        commit, files = self.server.revisions.get((name, revision or "main"), ("", {}))
        self.server.requests += 1
        if kind == "resolve":
            body = files.get(file)
        elif kind == "tree":
            tree = [
                {"type": "file", "path": path, "size": len(content), "oid": digest(content)}
                for path, content in files.items()
            ]
            body = json.dumps(tree).encode()
        else:
            body = json.dumps({"id": name, "sha": commit}).encode()
        self.send_response(200 if commit and body else 404)
        self.send_header("Content-Length", len(body or b""))
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", digest(body or b""))
        self.end_headers()
        self.wfile.write(body if body and self.command == "GET" else b"")

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.revisions, self.requests, self._folder = {}, 0, folder

    def publish(self, name, length, *, without=(), more=None, branch="main"):
        """A model that is told from the others by its length. Returns its files."""
        shutil.rmtree(self._folder, ignore_errors=True)
        folder = bag_of_embeddings(self._folder, {"a": [1, 0]}, length=length)
        paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.*")}
        files = {file: path.read_bytes() for file, path in paths.items() if file not in without}
        files |= {"config.json": b"{}", **(more or {})}
        commit = digest(repr(sorted(files.items())).encode())
        self.revisions[name, branch] = self.revisions[name, commit] = commit, files
        return files


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub(tmp_path / "published") as server:
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        server.disconnect = lambda: monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def length_of(name):
    return Encoder.open(name).contents()[0]["encoder"]["length"]


def test_a_model_that_was_downloaded_needs_no_request(hub):
    hub.publish("some/model", 24)
    first, requests = length_of("some/model"), hub.requests
    assert (first, length_of("some/model"), hub.requests) == (24, 24, requests)


def test_a_name_may_lack_its_owner(hub):
    hub.publish("sentence-transformers/own", 24)
    hub.publish("sentence-transformers/converted", 24, without=[GRAPH])
    hub.publish("Xenova/converted", 32)
    assert (length_of("own"), length_of("converted")) == (24, 32)


def test_a_name_may_have_a_revision(hub):
    hub.publish("some/model", 24)
    hub.publish("some/model", 32, branch="v1")
    commit, _ = hub.revisions["some/model", "v1"]
    assert [length_of(f"some/model{at}") for at in ("@v1", f"@{commit}", "")] == [32, 32, 24]
    with pytest.raises(FirthError, match="no such model and revision"):
        length_of("some/model@v2")


def test_a_cache_that_was_filled_file_by_file_is_used_offline(hub):
    for file in hub.publish("some/model", 24):
        hf_hub_download("some/model", file)
    hub.disconnect()
    assert length_of("some/model") == 24


def test_offline_the_graph_that_is_cached_is_taken(hub):
    hub.publish("some/model", 24, more={"onnx/model_quantized.onnx": b"not fetched"})
    huggingface_hub.snapshot_download("some/model", ignore_patterns="*quantized*")
    hub.disconnect()
    assert length_of("some/model") == 24


def test_offline_settings_that_are_not_cached_are_not_guessed(hub):
    for file in hub.publish("some/model", 24).keys() - {"sentence_bert_config.json"}:
        hf_hub_download("some/model", file)
    hub.disconnect()
    with pytest.raises(FirthError, match="not in the cache"):
        length_of("some/model")


def test_a_cached_commit_that_has_no_graph_gives_way_to_the_newest(hub):
    hub.publish("some/model", 24, without=[GRAPH])
    with pytest.raises(FirthError, match=r"has no model\.onnx"):
        length_of("some/model")
    hub.publish("some/model", 32)
    assert length_of("some/model") == 32


def publish_converted(hub, name):
    card = {"README.md": b"---\nbase_model: some/base\n---\n"}
    settings = ["modules.json", "sentence_bert_config.json"]
    hub.publish(name, 8, without=settings, more=card)
    huggingface_hub.snapshot_download(name)


def test_a_base_model_gives_the_settings_and_is_then_cached(hub):
    publish_converted(hub, "some/model")
    hub.publish("some/base", 24, without=[GRAPH])
    assert length_of("some/model") == 24
    hub.disconnect()
    assert length_of("some/model") == 24


def test_offline_without_the_base_model_the_length_is_right_or_it_is_refused(hub):
    publish_converted(hub, "some/model")
    publish_converted(hub, EXAMPLE)
    hub.disconnect()
    assert length_of(EXAMPLE) == 256
    with pytest.raises(FirthError, match=r"from another model\. .*some/base is not in the cache"):
        length_of("some/model")
