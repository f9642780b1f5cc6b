"""What is particular to each format."""

import io
import json
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import xlsxwriter

import firth
from corpus.writers import BINARY, FULL, POSTS, TEXTUAL, as_post, delimited, jsonl, records
from firth import FirthError, FirthWarning
from firth.corpus import formats
from firth.corpus.document import SCHEMA
from firth.corpus.options import FORMATS

pytestmark = pytest.mark.filterwarnings("error::firth.FirthWarning")

TOML_FORMAT = """
import tomllib

from firth.corpus.formats import FileFormat
from firth.corpus.lines import whole_text
from firth.corpus.columns.records import in_blocks, reader_of

def sniff(head):
    return "toml" if head.lines[0] == "[[post]]" else None

def blocks(context):
    return in_blocks(context, enumerate(tomllib.loads(whole_text(context))["post"], 1))

FORMATS = {"toml": FileFormat(reader_of(blocks), (".toml",), sniff)}
"""


def test_blank_lines_are_kept_on_request_and_never_shift_ids(write):
    corpus = firth.read(write("a.txt", "tea\n\nzzqx\na </s> b\nlast"))
    assert [document.id for document in corpus] == ["1", "3", "4", "5"]
    (batch,) = corpus.batches(keep_blank=True)
    assert batch["id"].to_list() == ["1", "2", "3", "4", "5"]
    assert batch["text"].to_list() == ["tea", "", "zzqx", "a </s> b", "last"]


def test_ids_of_several_files_differ(write):
    first, second = write("a.txt", "x\n"), write("b.txt", "y\n")
    assert [d.id for d in firth.read(first, second)] == [f"{first}:1", f"{second}:1"]


def test_fasttext_labels_stand_anywhere(load):
    content = "\ufeff__label__tea steep __label__c++\tleaves __label__tea\nno x__label__y\n"
    assert load("a.txt", content) == [
        ("1", "", "steep\tleaves", ("tea", "c++")),
        ("2", "", "no x__label__y", ()),
    ]


@pytest.mark.parametrize("labels", ["__label__a,__label__b", "__label__a, __label__b"])
def test_commas_between_labels_invent_no_tag(load, labels):
    with pytest.warns(FirthWarning, match="line 2 has a comma"):
        assert load("a.txt", f"__label__c x\n{labels} text\n")[1][2:] == ("text", ("a", "b"))


@pytest.mark.parametrize("label", ["a,b", "tea\xa0steep"])
def test_a_doubtful_label_is_announced(load, label):
    with pytest.warns(FirthWarning, match="line 1"):
        assert load("a.txt", f"__label__{label} x\n")[0][3] == (label,)


def test_annif_lines_divide_at_the_first_tab(load):
    content = '"Text\t<http://example.org/a> http://example.org/b\nMore\t<urn:c>\t<urn:d>\n'
    assert [document[2:] for document in load("a.tsv", content)] == [
        ('"Text', ("http://example.org/a", "http://example.org/b")),
        ("More", ("urn:c", "urn:d")),
    ]
    with pytest.raises(FirthError, match="line 3: no tab"):
        load("a.tsv", content + "lost\n")


def test_the_arxiv_snapshot_is_json_lines(load):
    papers = [
        {"id": "0704.0002", "title": "T", "abstract": "  A", "categories": "math.CO cs.CG"},
        {"id": "math/0601001", "title": "U", "abstract": "B", "categories": "math.CO", "doi": None},
    ]
    assert load("snapshot.json", "".join(json.dumps(paper) + "\n" for paper in papers)) == [
        ("0704.0002", "T", "  A", ("math.CO", "cs.CG")),
        ("math/0601001", "U", "B", ("math.CO",)),
    ]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(records(POSTS)),
        json.dumps({"version": 1, "data": records(POSTS)}),
        json.dumps({"data": records(POSTS)}, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in records(POSTS)),
    ],
    ids=["one line", "wrapped", "wrapped and indented", "indented objects"],
)
def test_layouts_of_json(load, content):
    assert load("a.json", content) == POSTS


def test_an_array_may_hold_nan_and_a_bad_record_goes_by_its_number(load):
    assert load("a.json", '[{"text": "tea", "tags": NaN}]') == [("1", "", "tea", ())]
    with pytest.raises(FirthError, match="record 2: it is not an object"):
        load("a.json", '[{"text": "tea"}, 3]')


def test_json_as_python_writes_it(load):
    content = '{"id": 7, "text": "cut \\ud83d", "title": NaN, "tags": [1, 2.0, null]}\n'
    assert load("a.jsonl", content) == [("7", "", "cut \ufffd", ("1", "2"))]
    assert load("a.jsonl", f'{{"id": {2**63 + 1}, "text": "x"}}\n')[0][0] == str(2**63 + 1)
    with pytest.raises(FirthError, match="too large to keep exactly"):
        load("a.jsonl", f'{{"id": {2**70 + 1}, "text": "x"}}\n')


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "open', "not valid JSON"),
        ("[1, 2]", "not an object"),
        ('{"text": {"en": "x"}}', "text must be a string"),
        ('{"text": "x", "tags": [["y"]]}', "tags must be strings"),
        ('{"other": "x"}', "no field 'text'"),
        ('{"title": "t", "body": "x"}', "no field 'text'"),
    ],
)
def test_a_broken_row_stops_the_run_or_is_counted(load, line, cause):
    content = f"{jsonl(POSTS[:2])}\n{line}\n{jsonl(POSTS[2:])}"
    with pytest.raises(FirthError, match=rf"a\.jsonl, line 4: .*{cause}.*skip_bad_rows=True"):
        load("a.jsonl", content)
    with pytest.warns(FirthWarning, match="skipped 1 bad row, at line 4"):
        assert load("a.jsonl", content, skip_bad_rows=True) == POSTS


@pytest.mark.parametrize("content", ['[\n{"text": "a"}\n{"text": "b"}]', '[\n{"text": "a"},\n'])
def test_a_broken_array_names_its_line(load, content):
    with pytest.raises(FirthError, match="line 3: it is not valid JSON"):
        load("a.json", content)


@pytest.mark.parametrize(
    "content",
    [
        delimited(POSTS, ";"),
        delimited(POSTS, "|"),
        "sep=;\n" + delimited(POSTS, ";"),
        'Summary\n5" disks,,,\n,,,\n' + delimited(POSTS),
        "Title,My posts\nExported,today\n\n" + delimited(POSTS),
        delimited(POSTS).replace("id,title,text,tags", " ID , Title,BODY ,Labels "),
        delimited(POSTS[:2]) + ",,,\n\n" + delimited(POSTS[2:]),
    ],
    ids=["semicolons", "bars", "sep", "title", "details", "padded", "joined"],
)
def test_tables_as_spreadsheets_save_them(load, content):
    assert load("a.csv", content) == POSTS


def test_a_row_with_the_wrong_number_of_cells_names_its_line(load):
    with pytest.raises(FirthError, match=r"line 4: .*cells than the header \(3, not 2\)"):
        load("a.csv", 'text,tags\n"two\nlines",a\nsalt, pepper,b\n')


def test_an_open_quote_swallows_no_row(load):
    content = 'text,tags\none,a\n"two,b\nthree,c\nfour,d\n'
    with pytest.raises(FirthError, match="line 3: a quote is left open"):
        load("a.csv", content)
    with pytest.warns(FirthWarning, match="1 bad row"):
        assert [d[2] for d in load("a.csv", content, skip_bad_rows=True)] == [
            "one",
            "three",
            "four",
        ]


def test_tsv_with_no_quoting(load):
    texts = ['"Hello" she said', '"open', "between", 'five inches"']
    content = "text\ttags\n" + "".join(f"{text}\ta\n" for text in texts)
    assert [document[2] for document in load("a.tsv", content)] == texts


def test_a_table_with_no_header_takes_column_numbers(load):
    content = "spam\tWin a prize\nreview\tSee you soon\n"
    with pytest.warns(FirthWarning, match="go by their numbers|text is read from '2'"):
        assert [each[2] for each in load("a.tsv", content)] == ["Win a prize", "See you soon"]
    assert load("a.tsv", content, text_field="2", tag_field="1") == [
        ("1", "", "Win a prize", ("spam",)),
        ("2", "", "See you soon", ("review",)),
    ]


def test_two_columns_of_one_name_are_refused(load):
    with pytest.raises(FirthError, match="two columns are named 'text'"):
        load("a.csv", "text,text\na,b\n")


def test_a_workbook_with_notes_a_title_and_numbers(load):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as workbook:
        workbook.add_worksheet("Notes").write(0, 0, "Read me first")
        sheet = workbook.add_worksheet("Posts")
        sheet.write(1, 1, "All posts")
        sheet.write_row(3, 1, ["Id ", "Text", "Label"])
        sheet.write_row(4, 1, [12, "tea", 3])
        sheet.write_row(6, 1, ["007", 1.5, "x" * 1001])
    announced = pytest.warns(FirthWarning, match="sheet 'Posts' is read, not 'Notes'")
    with announced, pytest.raises(FirthError, match="row 7: a tag is over"):
        load("a.xlsx", data.getvalue())
    documents = load("a.xlsx", data.getvalue(), sheet="Posts", tag_field="none")
    assert documents == [("12", "", "tea", ()), ("007", "", "1.5", ())]


def test_subfolders_are_tags(write, tmp_path):
    write("docs/tea/green/b.md", "# Steep\r\nleaves")
    write("docs/tea/a.html", "<p>Roast</p>".encode("utf-16"))
    write("docs/top.txt", "one\ntwo")
    write("docs/.git/config", "hidden")
    write("docs/tea/photo.png", b"\x89PNG")
    (tmp_path / "docs/tea/loop").symlink_to(tmp_path / "docs")
    with pytest.warns(FirthWarning, match=r"not 1 more such as tea.photo\.png"):
        assert list(map(as_post, firth.read(tmp_path / "docs"))) == [
            ("tea/a.html", "", "<p>Roast</p>", ("tea",)),
            ("tea/green/b.md", "", "# Steep\nleaves", ("tea", "green")),
            ("top.txt", "", "one\ntwo", ()),
        ]


def test_a_folder_of_shards_is_read_in_order(write, tmp_path):
    write("shards/2.csv", delimited(POSTS[2:]))
    write("shards/1.jsonl", jsonl(POSTS[:2]))
    assert list(map(as_post, firth.read(tmp_path / "shards"))) == POSTS


def test_a_flag_with_no_effect_is_announced(load):
    with pytest.warns(FirthWarning, match="`min_score` has no effect"):
        load("a.txt", "x\n", min_score=0)


@pytest.mark.parametrize(
    "options",
    [{"format": "doc"}, {"encoding": "hex"}, {"delimiter": "ab"}, {"tag_separator": ""}],
    ids=str,
)
def test_options_are_checked_before_any_file(options):
    with pytest.raises(FirthError, match=f"{next(iter(options))} is"):
        firth.read("missing.txt", **options)


@pytest.mark.parametrize("name", TEXTUAL | BINARY)
def test_every_format_gives_the_schema(write, name):
    corpus = firth.read(write(name, (TEXTUAL | BINARY)[name](POSTS)))
    (plain,), (full,) = corpus.batches(), corpus.batches(keep_records=True)
    assert plain.schema == SCHEMA
    assert plain["weight"].to_list() == [1] * len(POSTS)
    assert full.drop("record").equals(plain)
    own_ids = [record.get("id", record.get("Id")) for record in full["record"]]
    assert own_ids == [post[0] if name in FULL | BINARY else None for post in POSTS]


def test_a_record_has_every_cell_as_it_came_and_stays_with_its_row(write):
    content = f"zip,text,,zip,tags\n1,bad,,,{'x' * 1001}\n007, tea ,stray,1e3,a;b\n"
    corpus = firth.read(write("a.csv", content), skip_bad_rows=True)
    with pytest.warns(FirthWarning, match="1 bad row"):
        (batch,) = corpus.batches(keep_records=True)
    cells = {"zip": "007", "text": "tea ", 3: "stray", 4: "1e3", "tags": "a;b"}
    assert batch.select("id", "record").rows() == [("2", cells)]


def test_the_formats_are_those_that_the_modules_of_their_folder_read():
    names = (f"{formats.__name__}.{each.name}" for each in pkgutil.iter_modules(formats.__path__))
    read = [format for name in names for format in pkgutil.resolve_name(name).FORMATS]
    assert sorted(read) == sorted(FORMATS)


def test_one_file_and_one_line_add_a_format(write, tmp_path):
    package = shutil.copytree(Path(firth.__file__).parent, tmp_path / "firth")
    (package / "corpus/formats/toml.py").write_text(TOML_FORMAT)
    options = package / "corpus/options.py"
    options.write_text(options.read_text().replace('    "csv",\n', '    "toml",\n    "csv",\n'))
    content = '[[post]]\nbody = "Rye"\nlabels = "a;b"\n'
    write("folder/a.toml", content)
    write("sniffed.txt", content)
    write("named.txt", "# A comment hides the format.\n" + content)
    for arguments in (["folder"], ["sniffed.txt"], ["named.txt", "--format", "toml"]):
        command = [sys.executable, "-m", "firth", "corpus", "info", "--json", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
        assert json.loads(done.stdout)["top_tags"] == {"a": 1, "b": 1}
