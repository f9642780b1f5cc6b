import gzip
import io
import resource
import subprocess
import sys

import pytest
import xlsxwriter

from firth import FirthError, FirthWarning

CAPPED = """
import resource, sys
from firth import FirthError, read
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**29, 3 * 2**29))
for path in sys.argv[1:]:
    try:
        list(read(path))
    except FirthError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_an_endless_line_is_refused_under_a_cap_on_memory(write):
    four_gigabytes = gzip.compress(b"word" * 2**20) * 1024
    starts = {"a.txt": b"", "a.json": b'[{"text": "', "a.xml": b"<posts><row "}
    paths = [write(f"{n}.gz", gzip.compress(start) + four_gigabytes) for n, start in starts.items()]
    command = [sys.executable, "-c", CAPPED, *paths]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert ["over the limit" in line for line in done.stdout.splitlines()] == [True] * len(paths)


def test_a_line_longer_than_a_batch_is_one_document(load):
    assert [len(d[2]) for d in load("a.txt", "word " * 2_000_000)] == [10_000_000]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("a.txt", "__label__%s x"), ("a.jsonl", '{"text": "x", "tags": ["%s"]}'),
     ("a.csv", "text,tags\nx,%s"), ("a.xml", '<posts><row PostTypeId="1" Tags="%s"/></posts>')],
)  # fmt: skip
def test_a_tags_length(load, name, pattern):
    assert load(name, pattern % ("é" * 1000))[0][3] == ("é" * 1000,)
    with pytest.raises(FirthError, match="a tag is over the limit of 1,000"):
        load(name, pattern % ("é" * 1001))


@pytest.mark.parametrize(("name", "pattern"), [("a.jsonl", "%s"), ("a.json", "[%s]")])
def test_json_nesting(load, name, pattern):
    def nested(depth):
        return pattern % f'{{"text": "x", "more": {"[" * depth}{"]" * depth}}}'

    assert len(load(name, nested(500))) == 1
    with pytest.raises(FirthError, match="nesting is over the limit"):
        load(name, nested(1_000_000))


def test_xml_nesting(load):
    with pytest.raises(FirthError, match="depth"):
        load("a.xml", f'<posts><row PostTypeId="1">{"<a>" * 300}{"</a>" * 300}</row></posts>')


def test_rows_of_open_quotes_are_not_reread_without_end(load):
    with pytest.raises(FirthError, match="too many quotes"):
        load("a.csv", "text,tags\n" + 'a"," \n' * 5000, skip_bad_rows=True)


def test_an_open_quote_is_given_up_after_a_million_lines(load):
    with pytest.raises(FirthError, match=r"line 2: .* 1,000,000 lines.* left open"):
        load("a.csv", 'text,tags\n"' + "a\n" * 1_100_000)


def test_a_stray_cell_in_the_far_corner_of_a_sheet(load):
    def workbook(corner):
        data = io.BytesIO()
        with xlsxwriter.Workbook(data) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["text", "tea"])
            sheet.write("XFD1048576", corner, book.add_format({"bold": True}))
        return data.getvalue()

    assert len(load("a.xlsx", workbook(""))) == 1
    with pytest.warns(FirthWarning, match="A1:A2 is read, not .* row 1048576"):
        assert len(load("a.xlsx", workbook("x"))) == 1


def test_an_unclosed_uri_is_given_up_in_one_pass(load):
    assert len(load("a.txt", "tea\t<" + ":" * 130_000)) == 1


def test_standard_input_that_fills_the_disk_names_the_folder(run, monkeypatch):
    # Under the cap, a module's first import would leave a truncated .pyc behind.
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        result = run("corpus", "info", "-", stdin="tea\n" * 1000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.code == 2 and "TMPDIR" in result.err
