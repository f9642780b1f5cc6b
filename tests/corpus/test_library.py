"""The files of catalogues, literature databases and reference managers, and PDFs."""

import gzip
import sys

import pytest

import firth
from corpus.catalogues import as_marc, as_marcxml, marc_record, unflagged, write_pdf
from corpus.writers import as_post
from firth import FirthError, FirthWarning
from firth.corpus.formats.library.headings import main_heading

RECORDS = [
    marc_record(
        "001 a1",
        f"008 {'':35}ger  ",
        "082 04$a641.3$223",
        "245 10$aGru\u0308ner Tee :$ba guide /$cby the editors.",
        "520   $aSteep it.",
        "650  0$aTea$xHistory.",
        "650  0$aTea.",
        "651  0$aWashington, D.C.",
        "655  7$aHandbooks.$2lcgft",
    ),
    marc_record("001 a2", "245 00$aRye."),
]
MEDLINE = """
PMID- 11
OWN - NLM
TI  - Green
      tea.
AB  - Steep
      it.
PT  - Review
MH  - *Tea
MH  - Tea/adverse effects/*growth &
      development
MH  - Hot Drinks/*history
OT  - sencha

PMID- 12
OWN - NLM
BTI - Rye
OT  - bread
"""
WOS = """FN Some Export
VR 1.0
PT J
AU Anonymous
   Unknown
TI Green
   UK tea
DE tea; hot
   drinks (green; black)
ID SENCHA
AB Steep
   ER it.
PY 2020
UT WOS:1
ER

PT J
TI Rye
UT WOS:2
ER

EF
"""
RIS = """Provider: Some Database

1.
TY  - JOUR
T1  - Green tea
N2  - Steep it.
KW  - *Tea/ae [Adverse Effects]
KW  - Tea/
PY  - 2020
ID  - r1
ER  -
Link to the text: none
TY  - BOOK
TI  - Rye
ID  - r2
"""
BIBTEX = r"""% Encoding: UTF-8
@string{j = "Drinks"}
@Article{k1,
  Title = {{G}r{\"u}ner \emph{Tee}},
  abstract = "50% of the Stra\ss e \& $\alpha$ cost \$5 & more, na\"{\i}vely",
  % keywords = {old},
  journal = j, % a remark
  keywords = {tea, {Drinks, hot}, caf\'e},
}
@book{k1, title = "Rye", title = {Wheat}}
"""
CATALOGUED = [
    ("a1", "Grüner Tee : a guide", "Steep it.", ("Tea", "Washington, D.C.")),
    ("a2", "Rye", "", ()),
]
FILES = {
    "marc": (as_marc(RECORDS), CATALOGUED),
    "marcxml": (as_marcxml(RECORDS), CATALOGUED),
    "medline": (
        MEDLINE.encode(),
        [("11", "Green tea.", "Steep it.", ("Tea", "Hot Drinks")), ("12", "Rye", "", ())],
    ),
    "wos": (
        WOS.encode(),
        [
            ("WOS:1", "Green UK tea", "Steep ER it.", ("tea", "hot drinks (green; black)")),
            ("WOS:2", "Rye", "", ()),
        ],
    ),
    "ris": (RIS.encode(), [("r1", "Green tea", "Steep it.", ("Tea",)), ("r2", "Rye", "", ())]),
    "bibtex": (
        BIBTEX.encode(),
        [
            (
                "k1",
                "Grüner Tee",
                "50% of the Straße & α cost $5 & more, naïvely",
                ("tea", "Drinks, hot", "café"),
            ),
            ("k1", "Rye", "", ()),
        ],
    ),
}


@pytest.mark.parametrize("name", ["export", "a.txt", "a.ris", "a.csv", "a.xml", "a.md", "a.pdf"])
@pytest.mark.parametrize("format", FILES)
def test_each_is_known_by_what_it_holds(load, format, name):
    content, expected = FILES[format]
    assert load(name, content) == expected
    assert load(f"{name}.gz", gzip.compress(content)) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("format", [name for name in FILES if name != "marc"])
def test_as_windows_saves_them(load, format, encoding):
    content, expected = FILES[format]
    assert load("a.txt", content.decode().replace("\n", "\r\n").encode(encoding)) == expected


@pytest.mark.parametrize(
    ("format", "field", "tags"),
    [
        ("marc", "650", ("Tea--History", "Tea")),
        ("marc", "082a", ("641.3",)),
        ("marcxml", "655$a", ("Handbooks",)),
        ("marc", "002", ()),
        ("medline", "OT", ("sencha",)),
        ("medline", "MH", ("Tea", "Hot Drinks")),
        (
            "medline",
            "subheadings",
            ("Tea/adverse effects", "Tea/growth & development", "Hot Drinks/history"),
        ),
        ("wos", "keywords_plus", ("SENCHA",)),
        ("wos", "ID", ("SENCHA",)),
        ("ris", "KW", ("Tea",)),
        ("ris", "TY", ("JOUR",)),
        ("bibtex", "journal", ("Drinks",)),
    ],
)
def test_other_fields_as_tags(load, format, field, tags):
    content, expected = FILES[format]
    first, second = load("a", content, tag_field=field)
    assert first == (*expected[0][:3], tags) and second[0] == expected[1][0]


@pytest.mark.parametrize(
    ("format", "where"),
    [
        ("marc", "language=ger"),
        ("marcxml", "082a=641.3"),
        ("medline", "PT=review"),
        ("wos", "PY=2020"),
        ("ris", "PY=2020"),
        ("bibtex", "entry_type=article"),
    ],
)
def test_other_fields_pick_records(load, format, where):
    content, expected = FILES[format]
    assert load("a", content, where=where) == expected[:1]


@pytest.mark.parametrize(
    "form",
    [
        "*Tea",
        "Tea*",
        "Tea/",
        "Tea/*adverse effects/history",
        "Tea / anatomy and histology*",
        "*Tea/ae, hi [Adverse Effects, History]",
        "Tea [*adverse effects, history]",
        "Tea -- Adverse Effects",
    ],
)
def test_the_forms_of_a_heading_are_one_tag(form):
    assert main_heading(form) == "Tea"


@pytest.mark.parametrize("keyword", ["HIV/AIDS", "input/output", "A*", "*-algebra", "Tea [drink]"])
def test_other_keywords_stay_whole(keyword):
    assert main_heading(keyword) == keyword


@pytest.mark.parametrize("written", [as_marc, as_marcxml])
def test_a_machines_subjects_are_no_tags(load, written):
    record = marc_record(
        "082 04$81\\p$a641",
        "245 00$aRye",
        "650  7$81.1\\p$aWheat",
        "650  7$82\\p$aRye",
        "650  7$aOats$7Generated by AI",
        "650  7$811\\c$aBread",
        "883 0 $81\\p$aguesser",
        "883 2 $82\\p$qa library",
    )
    for field, tags in {None: ("Rye", "Bread"), "650a": ("Rye", "Bread"), "082": ()}.items():
        assert load("a", written([record]), tag_field=field)[0][3] == tags
    assert load("a", written([record]), tag_field="machine_suggested_tags")[0][3] == (
        "Wheat",
        "Oats",
    )


@pytest.mark.filterwarnings("ignore:.*can't be promised")
def test_a_tagger_remembers_a_subfield(write):
    shelves = {"641": "oolong sencha teapot", "520": "comet nebula orbit"}
    records = [
        marc_record(f"082 04$a{number}$223", f"245 00$a{words} {n}", "650  0$aOther")
        for n in range(20)
        for number, words in shelves.items()
    ]
    path = write("a.mrc", as_marc(records))
    tagger = firth.Tagger.train(firth.read(path, tag_field="082a"))
    assert tagger.apply(path)["suggested_tags"].to_list() == [["641"], ["520"]] * 20


def test_ris_keywords_on_one_line_and_placeholders(load):
    content = "TY  - JOUR\nTI  - Tea\nKW  - {}\nER  -\n"
    assert load("a", content.format("tea, rye"), tag_separator=",")[0][3] == ("tea", "rye")
    with pytest.warns(FirthWarning, match="'n/a' in 'keywords'"):
        assert load("a", content.format("n/a"))[0][3] == ()


def test_the_encodings_of_marc(load):
    def titled(title):
        return unflagged(as_marc([marc_record("245 00$a" + "x" * len(title))])).replace(
            b"x" * len(title), title
        )

    for title in (b"Caf\xe2e", b"Caf&#x00E9;", "Café".encode()):
        assert load("a", titled(title))[0][1] == "Café"
    assert load("a", titled(b"Caf\xe9"), encoding="latin-1")[0][1] == "Café"
    with pytest.raises(FirthError, match=r"record 1: it is neither MARC-8 nor UTF-8.*`encoding`"):
        load("a", titled("Пятница".encode("cp1251")))
    assert load("a", titled(b"\x1b(N^AJ ^AJ"))[0][1] == "чай чай"
    for damaged in (b"\x1b$1!0", b"\x1b$1~~~"):
        with pytest.raises(FirthError, match="record 1: it has bytes that are not valid text"):
            load("a", titled(damaged))


def test_records_that_are_no_documents_are_left_out(load):
    holdings = marc_record("852   $aShelf", leader="00000nx  a2200000   4500")
    content = b"\r\n".join(record.as_marc() for record in [*RECORDS, holdings]) + b"\n"
    assert load("a", content) == CATALOGUED


def test_marcxml_inside_a_harvest(load):
    inside = as_marcxml(RECORDS).replace(b"<leader>00000", b"<leader>")
    content = b"<OAI-PMH><record><header/></record><record>" + inside + b"</record></OAI-PMH>"
    assert load("a", content) == CATALOGUED


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a", as_marc(RECORDS)[:-5], "record 2: it is cut short"),
        ("a", as_marc([marc_record("200 1 $aTitre")]), "UNIMARC is not read"),
        ("a", as_marcxml(RECORDS)[:-20], r"not valid MARCXML \(line"),
        ("a", b'<!DOCTYPE a [<!ENTITY a "b">]>' + as_marcxml(RECORDS), "declares entities"),
        ("a", BIBTEX + "@book{open, title = {Oats\n", "line 11: it is not valid BibTeX"),
        ("a", "@book{a,\n title = {Oats}\n keywords = {rye}\n}", "check its braces and commas"),
        ("a.ris", "green tea\n", "no line starts with a field's code"),
        ("a.bib", "green tea\n", "no entry"),
        ("a.mrc", "green tea\n", "record 1: it is cut short"),
        ("a.pdf", "<html>Not found</html>", "damaged"),
        ("a.mrk", "=LDR  00000nam\n=245  00$aTea\n", "MarcEdit"),
        ("a.enw", "%0 Book\n%T Tea\n", "EndNote's tagged format. Export it as RIS"),
        ("a.txt", "RT Book, Whole\nSR Print(0)\nT1 Tea\n", "RefWorks"),
    ],
    ids=range(13),
)
def test_bad_files_are_refused(load, name, content, cause):
    with pytest.raises(FirthError, match=cause):
        load(name, content)


def test_a_broken_marc_record_costs_only_itself(load):
    with pytest.warns(FirthWarning, match="skipped 1 bad row, at record 2"):
        content = RECORDS[0].as_marc() + b"00030 broken\x1d" + RECORDS[1].as_marc()
        assert load("a", content, skip_bad_rows=True) == CATALOGUED


def test_an_example_in_a_post_is_no_record(load):
    [(_, _, text, _)] = load("post.md", f"Cite it so:\n\n```\n{BIBTEX}```\n")
    assert text.startswith("Cite it so")
    page = b"<h1>Tea</h1>\n\n```\n" + as_marcxml(RECORDS) + b"```\n"
    assert load("post.md", page)[0][2].startswith("<h1>Tea")


def test_a_folder_of_exports_that_are_named_as_texts(write, tmp_path):
    write("in/saved.txt", WOS), write("in/saved(1).txt", MEDLINE)
    assert sorted(each.id for each in firth.read(tmp_path / "in")) == ["11", "12", "WOS:1", "WOS:2"]


def test_a_bibliography_belongs_to_the_text_beside_it(write, tmp_path):
    write("in/refs.bib", BIBTEX)
    assert len(list(firth.read(tmp_path / "in"))) == 2
    write("in/paper.tex", "Green tea")
    with pytest.warns(FirthWarning, match=r"refs\.bib"):
        assert [each.text for each in firth.read(tmp_path / "in")] == ["Green tea"]


@pytest.mark.parametrize("name", ["a.pdf", "a.txt", "a.csv"])
@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_is_one_document(tmp_path, name, password):
    path = write_pdf(tmp_path / name, ["Steep the oo-", "long"], ["in a pot"], password=password)
    [document] = firth.read(path)
    assert document.text.split() == "Steep the oolong in a pot".split()


def test_pdfs_that_give_no_text_are_refused(tmp_path):
    with pytest.raises(FirthError, match=r"holds no text.*OCR"):
        list(firth.read(write_pdf(tmp_path / "scan.pdf", [])))
    with pytest.raises(FirthError, match="it has a password"):
        list(firth.read(write_pdf(tmp_path / "locked.pdf", ["tea"], password="secret")))


def test_pdfs_in_a_folder(write, tmp_path):
    write_pdf(tmp_path / "in/tea/a.pdf", ["Steep it"])
    write_pdf(tmp_path / "in/rye/b.pdf", ["Knead it"]), write("in/rye/b.txt", "Knead it well")
    with pytest.warns(FirthWarning, match=r"b\.pdf"):
        assert list(map(as_post, firth.read(tmp_path / "in"))) == [
            ("rye/b.txt", "", "Knead it well", ("rye",)),
            ("tea/a.pdf", "", "Steep it", ("tea",)),
        ]
    write_pdf(tmp_path / "annif/a.pdf", ["Steep it"]), write("annif/a.key", "tea\n")
    assert list(map(as_post, firth.read(tmp_path / "annif"))) == [
        ("a.pdf", "", "Steep it", ("tea",))
    ]


def test_without_the_extra(load, write, tmp_path, monkeypatch):
    pdf = write_pdf(tmp_path / "in/a.pdf", ["tea"])
    for name in ("pymarc", "pypdf", "bibtexparser", "pylatexenc"):
        monkeypatch.setitem(sys.modules, name, None)
    for format in ("ris", "medline", "wos"):
        assert load("a", FILES[format][0]) == FILES[format][1]
    for path in (pdf, pdf.parent, *(write(f, FILES[f][0]) for f in ("marc", "marcxml", "bibtex"))):
        with pytest.raises(FirthError, match="needs the 'library' extra"):
            list(firth.read(path))
    write("in/b.txt", "rye")
    with pytest.warns(FirthWarning) as caught:
        assert [each.text for each in firth.read(pdf.parent)] == ["rye"]
    assert "'library' extra" in str(caught[0].message)
