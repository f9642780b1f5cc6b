"""Every format, saved in the ways that people save files."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tarfile

import pytest

import firth
from corpus.writers import BINARY, FULL, POSTS, TEXTUAL, as_post, seven_zip, zipped
from firth import FirthError, FirthWarning
from firth.corpus import text_lines

pytestmark = pytest.mark.filterwarnings("error::firth.FirthWarning")

SAVED = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be with a mark": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16-le with none": lambda text: text.encode("utf-16-le"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16 and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.removesuffix("\n").encode(),
    "blank lines below": lambda text: (text + "\n  \n\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz of utf-16": lambda text: lzma.compress(text.encode("utf-16")),
}


@pytest.mark.parametrize("name", FULL | BINARY)
def test_every_field_comes_back(load, name):
    assert load(name, (FULL | BINARY)[name](POSTS)) == POSTS


@pytest.mark.parametrize("name", TEXTUAL)
@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_reads_as_the_clean_file(load, name, form):
    text = TEXTUAL[name](POSTS)
    clean = load(name, text)
    assert len(clean) == len(POSTS)
    assert load(name, SAVED[form](text)) == clean


@pytest.mark.parametrize("name", TEXTUAL)
def test_windows_1252_is_announced(load, name):
    text = TEXTUAL[name](POSTS)
    with pytest.warns(FirthWarning, match="Windows-1252"):
        assert load(name, text.encode("cp1252")) == load(name, text)


@pytest.mark.parametrize("name", TEXTUAL | BINARY)
def test_standard_input_is_recognised_and_can_be_read_twice(load, monkeypatch, name):
    content = (TEXTUAL | BINARY)[name](POSTS)
    data = content if name in BINARY else content.encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    corpus = firth.read("-")
    assert [list(map(as_post, corpus)) for _ in range(2)] == [load(name, content)] * 2


@pytest.mark.parametrize("name", TEXTUAL)
def test_the_name_inside_a_packed_file_gives_the_format(load, name):
    text = TEXTUAL[name](POSTS)
    clean = load(name, text)
    assert load(f"{name.upper()}.GZ", gzip.compress(text.encode())) == clean
    assert load("a.zip", zipped({name: text, "__MACOSX/._x": ""})) == clean
    assert load("a.7z", seven_zip({name: text})) == clean


def test_a_dump_is_read_as_downloaded(load):
    members = {"Badges.xml": "<badges/>", "Posts.xml": FULL["Posts.xml"](POSTS), "Users.xml": "x"}
    dump = seven_zip(members)
    assert load("site.7z", dump) == load("site.7z", dump, answers=True) == POSTS
    with pytest.raises(FirthError, match="damaged"):
        load("site.7z", dump[:40] + bytes(20) + dump[60:])
    with pytest.raises(FirthError, match=r"2 files, and not a single Posts\.xml"):
        load("site.7z", seven_zip({"a.txt": "a", "b.txt": "b"}))


def test_an_archive_that_is_left_half_read_holds_nothing_up(write):
    path = write("a.7z", seven_zip({"a.txt": "green tea\n" * 2_000_000}))
    script = "import firth, sys; left = iter(firth.read(sys.argv[1])); print(next(left).text)"
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, b"green tea", b"")


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_a_download_that_was_cut_short_is_refused(load, pack):
    with pytest.raises(FirthError, match="cut short"):
        load("a.txt", pack(b"one two\n" * 100)[:-6])


@pytest.mark.parametrize("name", BINARY)
def test_a_damaged_binary_file_is_refused(load, name):
    with pytest.raises(FirthError, match="damaged"):
        load(name, BINARY[name](POSTS)[:-30])


@pytest.mark.parametrize("stray", [b"", b"\0"])
def test_the_encoding_is_settled_by_an_accent_far_down(load, stray):
    words = b"word " * 450_000 + stray + b"word " * 50_000
    with pytest.warns(FirthWarning, match="Windows-1252"):
        documents = load("a.txt", words + b"\nthe caf\xe9 is open\n")
    assert documents[1][2] == "the café is open"


@pytest.mark.parametrize("text", ["não é ação", "“a”", "½ tsp ±", "é"])
def test_a_short_text_in_windows_1252(load, text):
    with pytest.warns(FirthWarning, match="Windows-1252"):
        assert load("a.txt", f"{text}\n".encode("cp1252"))[0][2] == text


def test_any_other_encoding_is_named(load):
    assert load("a.txt", "茶を飲む\n".encode("shift-jis"), encoding="shift-jis")[0][2] == "茶を飲む"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Я потерял свою карту вчера", "cp1251"), ("我的卡丢了怎么办", "gb18030")],
)
def test_another_encoding_is_refused_with_its_likely_name(load, text, encoding):
    with pytest.raises(FirthError, match=f"may be {encoding}.*`encoding`"):
        load("a.csv", f"text,tags\n{text},a\n".encode(encoding))


def test_one_damaged_byte_costs_only_its_row(load):
    content = b"bad \xe9 byte\n" + "naïve café\n".encode()
    with pytest.raises(FirthError, match=r"line 1: it is not valid utf-8.*`encoding`"):
        load("a.txt", content)
    with pytest.warns(FirthWarning, match="skipped 1 bad row, at line 1"):
        assert load("a.txt", content, skip_bad_rows=True) == [("2", "", "naïve café", ())]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(range(256)) * 9, "not text"),
        (bytes(1000), "not text"),
        (b"%PDF-1.7\n", "damaged"),
        (b'\x10\0\0\0\0\0\0\0{"__metadata__":', "stored model"),
        (tarfile.TarInfo("a.txt").tobuf(), "tar archive"),
    ],
    ids=["bytes", "zeros", "pdf", "model", "tar"],
)
def test_what_is_not_text_is_refused(load, content, cause):
    with pytest.raises(FirthError, match=cause):
        load("a.txt", content)


@pytest.mark.parametrize("form", SAVED)
def test_word_lists_break_at_line_ends_only(write, form):
    lines = list(text_lines(write("words", SAVED[form]("thé\n\na\u0085b\u2028c\nlast\n"))))
    assert lines[:4] == ["thé", "", "a\u0085b\u2028c", "last"]


@pytest.mark.parametrize("name", ["dump.7z", "posts.zip"])
def test_an_error_page_is_not_taken_for_the_archive(load, name):
    with pytest.raises(FirthError, match=r"not a .* archive"):
        load(name, "<html>Not found</html>")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_unmarked_utf16_is_not_taken_for_windows_1252(load, encoding):
    text = "日本語のテキストです。これはテスト"
    content = f"{text}\n".encode(encoding)
    assert load("a.txt", content)[0][2] == load("a.txt", content, encoding=encoding)[0][2] == text
