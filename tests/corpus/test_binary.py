"""A binary file is refused by name, wherever it is given."""

import io
import struct
import zipfile

import polars as pl
import pytest

import firth
from corpus.catalogues import as_marc, marc_record, write_pdf
from samples import topic_documents

OLD_FASTTEXT = struct.pack("<12id", 2, 5, 5, 1, 5, 1, 2, 2, 0, 3, 6, 100, 1e-4) + b"tea\0"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("binary"), pl.DataFrame({"text": ["tea"]})
    (folder / "model.bin").write_bytes(OLD_FASTTEXT)
    (folder / "picture.txt").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40))
    (folder / "records.mrc").write_bytes(as_marc([marc_record("245 00$aTea")]))
    write_pdf(folder / "paper.pdf", ["Steep the oolong tea", "in a teapot"])
    rows.write_excel(folder / "book.xlsx")
    rows.write_parquet(folder / "table.parquet")
    pl.DataFrame(topic_documents(60)).write_ndjson(folder / "posts.jsonl")
    firth.Tagger.train(folder / "posts.jsonl").save(folder / "tagger.firth")
    return folder


USES = {
    "input": "corpus info {}",
    "encoded": "corpus info {} --encoding latin-1",
    "file": "tags suggest tagger.firth --file {}",
    "labels": "tags train posts.jsonl -o out --labels {}",
    "map": "corpus info posts.jsonl --tag-map {}",
    "words": "tags train posts.jsonl -o out --stop-words {}",
    "vectors": "vectors similar {} tea",
}
KINDS = {
    "model.bin": "a binary file",
    "picture.txt": "image/png",
    "records.mrc": "MARC",
    "paper.pdf": "a PDF file",
    "book.xlsx": "workbook",
    "table.parquet": "parquet",
}
READ = {(use, name) for use in ("input", "encoded") for name in list(KINDS)[2:]}
READ |= {("file", "paper.pdf")}


@pytest.mark.parametrize(
    ("use", "name"), [(use, name) for use in USES for name in KINDS if (use, name) not in READ]
)
def test_it_is_refused_by_name(run, folder, monkeypatch, use, name):
    monkeypatch.chdir(folder)
    done = run(*USES[use].format(name).split())
    kind = "zip archive" if (use, name) == ("vectors", "book.xlsx") else KINDS[name]
    assert done.code == 2 and kind in done.err.partition(name)[2]


def test_a_pdf_is_tagged_by_its_text(run, folder):
    paper, ask = folder / "paper.pdf", ("tags", "suggest", folder / "tagger.firth", "--json")
    expected = run(*ask, "Steep the oolong tea\nin a teapot").json
    assert run(*ask, "--file", paper).json == expected
    assert run(*ask, "-", stdin=paper.read_bytes()).json == expected


def test_a_word_file_is_not_called_an_archive(load):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in ("[Content_Types].xml", "word/document.xml"):
            archive.writestr(name, "<a/>")
    with pytest.raises(firth.FirthError, match="wordprocessingml"):
        load("a.docx", content.getvalue())


def test_control_characters_alone_make_no_binary_file(load):
    assert load("a.txt", "\x1b[31mred\x1b[0m\x01\n") == [("1", "", "\x1b[31mred\x1b[0m\x01", ())]
