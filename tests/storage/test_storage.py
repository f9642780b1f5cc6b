import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firth import FirthError, storage
from firth.runtime.allowance import bytes_of
from firth.runtime.workspace import Workspace

TENSORS = {
    "values": np.arange(6, dtype=np.float32),
    "names": storage.pack_strings(["a", "", "é\n"]),
}


@pytest.fixture
def file(tmp_path):
    storage.save(tmp_path / "file", "vectors", {"b": 1, "a": [2]}, TENSORS)
    return tmp_path / "file"


def test_what_is_saved_comes_back(file):
    stored = storage.load(file, "vectors")
    assert stored.settings == {"a": [2], "b": 1} and stored.strings("names") == ["a", "", "é\n"]
    assert stored.tensor("values", np.float32, 6).tolist() == [0, 1, 2, 3, 4, 5]


def test_every_cut_and_every_changed_byte_is_refused(file):
    whole = file.read_bytes()
    for place in range(len(whole)):
        changed = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in (whole[:place], changed):
            file.write_bytes(damaged)
            with pytest.raises(FirthError, match="file"):
                storage.load(file, "vectors")


def test_another_kind_and_a_newer_version_are_refused_by_name(file):
    with pytest.raises(FirthError, match="holds vectors, but a tagger must go here"):
        storage.load(file, "tagger")
    header = json.dumps({"__metadata__": {"firth": '{"version":5}'}}, separators=(",", ":"))
    file.write_bytes(struct.pack("<Q", len(header)) + header.encode())
    with pytest.raises(FirthError, match=r"format version 5.*Upgrade firth"):
        storage.load(file, "vectors")


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_output_and_nothing_else(tmp_path, file, failure):
    before = file.read_bytes()
    with pytest.raises((KeyboardInterrupt, FirthError)), storage.atomic_file(file) as temporary:
        temporary.write_text("half")
        raise failure
    with (
        pytest.raises((KeyboardInterrupt, FirthError)),
        storage.atomic_folder(tmp_path, ["file"]) as new,
    ):
        (new / "file").write_text("half")
        raise failure
    assert file.read_bytes() == before and [*tmp_path.iterdir()] == [file]
    assert not list(tmp_path.parent.glob(f".{tmp_path.name}*"))


def test_a_closed_pipe_is_not_blamed_on_the_output(tmp_path):
    with pytest.raises(BrokenPipeError), storage.atomic_folder(tmp_path / "out", []):
        raise BrokenPipeError
    assert not [*tmp_path.iterdir()]


def test_a_disk_that_fills_during_a_save_leaves_the_earlier_file(tmp_path, file):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        with pytest.raises(FirthError, match="can't be written"):
            storage.save(file, "vectors", {}, {"large": np.zeros(10**6)})
        with pytest.raises(FirthError, match="`tmp`"):
            Workspace(10**6, tmp_path).spill_file(1).keep(np.zeros(10**6))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert storage.load(file, "vectors").settings["b"] == 1 and [*tmp_path.iterdir()] == [file]


def test_outputs_that_would_destroy_something_are_refused(tmp_path, file):
    (tmp_path / "link").symlink_to(file)
    for output, inputs, cause in [
        (tmp_path / "link", [file], "overlaps the input"),
        (tmp_path, [], "is a folder"),
        ("-", [], "standard output"),
        (file / "below", [], "can't be written"),
    ]:
        with pytest.raises(FirthError, match=cause):
            storage.check_output(output, inputs)


@pytest.mark.parametrize(
    ("typed", "size"),
    [("4GB", 4e9), ("4g", 4e9), (" 1,5 GB", 1.5e9), ("512MiB", 2**29), (2_000_000, 2e6)],
)
def test_memory_as_people_type_it(typed, size):
    assert bytes_of(typed) == size


@given(st.lists(st.lists(st.integers(0, 99), max_size=9)), st.integers(0, 200))
def test_a_spill_file_gives_back_what_it_kept(tmp_path, lists, room):
    spool = Workspace(room, tmp_path).spill_file(1)
    kept = [spool.keep(np.array(values, np.int64)) for values in lists]
    assert [each.get().tolist() for each in kept] == lists
    assert [each.get(len(each) // 2).tolist() for each in kept] == [v[len(v) // 2 :] for v in lists]
