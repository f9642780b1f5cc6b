import gzip
import subprocess
import sys

import pytest

from firth import FirthError, FirthWarning, Labels, storage
from firth.labels import (
    display_names,
    label_contents,
    restored_labels,
    successors_in,
)

TSV = '<http://x.org/1>\tGrüner Tee\t663\n<http://x.org/2>\tBrot, "frisch"\n'
CSV = 'uri,notation,label_de\nhttp://x.org/1,663,Grüner Tee\nhttp://x.org/2,,"Brot, ""frisch"""\n'
TURTLE = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix : <http://x.org/> .
:tea a skos:Concept; skos:prefLabel "Tea"@en, "Tee"@de; skos:altLabel "Chai"@de, "Cuppa"@en;
    skos:notation "663"; skos:broader :old; skos:definition "Aufguß"@de .
:drink a skos:Concept; rdfs:label "Getränk"@de; skos:narrower :tea .
:old a skos:Concept; skos:prefLabel "Alt"@de; owl:deprecated true .
:scheme a skos:ConceptScheme; skos:prefLabel "Küche"@de .
"""
PREFIXES = TURTLE[: TURTLE.index(":tea a")] + "@prefix dct: <http://purl.org/dc/terms/> .\n"
XML = """<?xml version="1.0" encoding="UTF-16"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xml:base="http://x.org/"
    xmlns="http://www.w3.org/2004/02/skos/core#">
  <Concept rdf:about="drink"><prefLabel xml:lang="de">Getränk</prefLabel></Concept>
  <Concept rdf:about="tea">
    <altLabel xml:lang="en">Cuppa</altLabel><altLabel xml:lang="de">Chai</altLabel>
    <prefLabel xml:lang="de">Tee</prefLabel><prefLabel xml:lang="en">Tea</prefLabel>
    <notation>663</notation><broader rdf:resource="drink"/>
    <definition xml:lang="de">Aufguß</definition>
  </Concept>
</rdf:RDF>
"""


@pytest.fixture
def read(tmp_path):
    def read(name, content, language="de"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Labels.read(tmp_path / name, language)

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("annif.tsv", TSV),
        ("annif.csv", CSV),
        ("no-suffix", CSV),
        ("packed.tsv.gz", gzip.compress(TSV.encode(), mtime=0)),
        ("excel.txt", TSV.replace('Brot, "frisch"', '"Brot, ""frisch"""').encode("utf-16")),
        ("windows.csv", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("mac.tsv", TSV.replace("ü", "u\u0308").replace("\n", "\r")),
        ("padded.tsv", TSV.replace("\t", " \t ") + "\t\t\n\n"),
        ("fixed-width.tsv", TSV.replace("Grüner Tee", "Grüner Tee\0")),
        ("quoted-tab.tsv", TSV.replace("Grüner Tee", '"Grüner\tTee"')),
        ("quoted-break.tsv", TSV.replace("Grüner Tee", '"Grüner\nTee"')),
        ("header.tsv", "URI\tLabel\tNotation\n" + TSV),
        ("joined.csv", CSV + "\ufeff" + CSV),
        (
            "semicolons.csv",
            "Our subjects;;\n;;\nID;Name;Notation;Owner\nhttp://x.org/1;Grüner Tee;663;me\n"
            'http://x.org/2;"Brot, ""frisch""";;\n;;\n',
        ),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_each_saved_form_of_a_table_gives_the_same_labels(read, name, content):
    labels = read(name, content)
    assert [(id, labels.names_of(id), labels.notation_of(id)) for id in labels.ids] == [
        ("http://x.org/1", ["Grüner Tee"], "663"),
        ("http://x.org/2", ['Brot, "frisch"'], None),
    ]
    assert labels.languages == ["de"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.ttl", TURTLE), ("a.gz", gzip.compress(TURTLE.encode())), ("a.rdf", XML.encode("utf-16"))],
    ids=["turtle", "packed", "xml"],
)
def test_skos_gives_the_concepts_in_use(read, name, content):
    labels, (drink, tea) = read(name, content), ("http://x.org/drink", "http://x.org/tea")
    assert labels.ids == [drink, tea]
    assert labels.names_of(tea) == ["Tee", "Chai", "Tea"]
    assert labels.in_language("en-GB").names_of(tea) == ["Tea", "Cuppa", "Tee"]
    assert labels.in_language("en").name_of(drink) == "Getränk"
    assert (labels.broader_of(tea), labels.broader_of(drink)) == ([drink], [])
    assert (labels.notation_of(tea), labels.description_of(tea)) == ("663", "Aufguß")
    assert (labels.names_of("other"), labels.broader_of("other")) == ([], [])


def test_skos_xl_gives_the_same_labels(read):
    linked = "@prefix xl: <http://www.w3.org/2008/05/skos-xl#> ." + (
        TURTLE.replace('skos:prefLabel "Tea"@en, "Tee"@de', "xl:prefLabel :l1, :l2")
        .replace(
            'skos:altLabel "Chai"@de,', 'xl:altLabel [xl:literalForm "Chai"@de]; skos:altLabel'
        )
        .replace('"Aufguß"@de', '[<http://www.w3.org/1999/02/22-rdf-syntax-ns#value> "Aufguß"@de]')
    )
    linked += ':l1 xl:literalForm "Tea"@en . :l2 xl:literalForm "Tee"@de . [] a skos:Concept .'
    ours, plain = (label_contents(read("a.ttl", content))[1] for content in (linked, TURTLE))
    assert all(ours[name].tobytes() == plain[name].tobytes() for name in plain)


@pytest.mark.parametrize(
    ("triples", "concepts"),
    [
        (':a skos:prefLabel "A" . :s skos:prefLabel "S"; skos:hasTopConcept :a .', "a"),
        (':a rdfs:label "A"; skos:broader :b, :z . :b rdfs:label "B" . :c rdfs:label "C" .', "ab"),
        (":a a :Town . :Town rdfs:subClassOf :Place . :Place rdfs:subClassOf skos:Concept .", "a"),
        (':a a :T; skos:prefLabel "A"; skos:inScheme :s . :o a :U; skos:prefLabel "O" .', "a"),
        (':a skos:prefLabel "A" . :g skos:prefLabel "G"; skos:inScheme :s; skos:member :a .', "a"),
        (":a a skos:Concept; skos:closeMatch :b . :b a skos:Concept .", "ab"),
        (':a a skos:Concept; skos:exactMatch <http://y.org/b> .'
         '<http://y.org/b> skos:prefLabel "B" .', "a"),
        (":a a skos:Concept; skos:exactMatch :b . :b a skos:Concept; skos:inScheme :t .", "a"),
        (":a a skos:Concept; skos:exactMatch :b . :b a skos:Concept; skos:inScheme :t ."
         ":t a skos:ConceptScheme .", "ab"),
    ],
    ids=range(9),
)  # fmt: skip
def test_what_is_a_concept_of_the_vocabulary(read, triples, concepts):
    assert read("a.ttl", PREFIXES + triples).ids == [f"http://x.org/{id}" for id in concepts]


def test_entities_are_expanded_however_they_are_declared(read):
    entities = "<!DOCTYPE rdf:RDF [<!ENTITY x 'http://x.org/'> <!ENTITY tea \"&x;tea\">]>"
    content = XML.replace("<rdf:RDF", entities + "<rdf:RDF").replace('"tea"', "'&tea;'")
    assert read("a.rdf", content).names_of("http://x.org/tea") == ["Tee", "Chai", "Tea"]


@pytest.mark.parametrize(
    "content",
    [
        PREFIXES + ":new a skos:Concept; dct:replaces :between . :gone owl:deprecated true ."
        ":old a skos:Concept; owl:deprecated true; dct:isReplacedBy :between ."
        ":gone dct:isReplacedBy :far, :circle ."
        ":circle owl:deprecated true; dct:isReplacedBy :gone .",
        "uri,label,replaced_by\nhttp://x.org/new,New,-\nhttp://x.org/old,Old,http://x.org/between\n"
        "http://x.org/between,,http://x.org/new\nhttp://x.org/gone,,\n",
    ],
    ids=["skos", "table"],
)
def test_successors_are_followed_through_chains_and_stored(read, tmp_path, content):
    storage.save(tmp_path / "file", "labels", *label_contents(read("labels", content)))
    labels = restored_labels(storage.load(tmp_path / "file", "labels"))
    new, old, gone = (f"http://x.org/{name}" for name in ("new", "old", "gone"))
    successors = successors_in(labels)
    assert (labels.ids, successors[old], successors[gone]) == ([new], [new], [])


@pytest.mark.parametrize(
    "content",
    [
        "level 1,level 2\nDrinks,\nDrinks,Tea\nBread,\n",
        "Tier 2;Tier 1\nTea;Drinks\n;Bread\n",
        "L1,L2,L3\nDrinks,,\n,Tea,\nBread,,\n",
        "Category,Sub-category,Owner\nDrinks,Tea,me\nBread,,me\n",
    ],
    ids=range(4),
)
def test_columns_of_levels_give_a_hierarchy(read, content):
    labels = read("a.csv", content)
    above = {id: labels.broader_of(id) for id in labels.ids}
    assert above == {"Bread": [], "Drinks": [], "Tea": ["Drinks"]}


def test_a_deprecated_row_needs_no_name(read):
    labels = read("a.csv", "id,label,deprecated\n1,Tea,FALSE\n2,,TRUE\n")
    assert (labels.ids, successors_in(labels)) == (["1"], {"2": []})


def test_levels_may_have_ids(read):
    labels = read("a.csv", "id,level 1,level 2,description\n2,Drinks,Tea,Hot\n1,Drinks,,\n")
    assert (labels.ids, labels.names_of("2"), labels.broader_of("2")) == (
        ["1", "2"],
        ["Tea"],
        ["1"],
    )
    assert labels.description_of("2") == "Hot"


@pytest.mark.parametrize(
    "header",
    [
        "id,title,x",
        "id,tag,x",
        "Id,TagName,Count",
        "label,label_text,x",
        "id,name,name_old",
        "id,title,subtitle",
    ],
)
def test_other_headings_of_names(read, header):
    labels = read("a.csv", f"{header}\n1,Tee,alt\n")
    assert (labels.ids, labels.names_of("1")) == (["1"], ["Tee"])


def test_a_table_whose_names_are_not_found_gets_a_note(read):
    with pytest.warns(FirthWarning, match="'wording' is not read"):
        read("a.csv", "id,wording\n1,Tee\n")


def test_quotes_in_part_of_a_cell_stay(read):
    labels = read("a.tsv", '1\t"Weird" Al\n2\t"Tee\n3\tBrot\n')
    assert list(map(labels.name_of, labels.ids)) == ['"Weird" Al', '"Tee', "Brot"]


@pytest.mark.parametrize("cells", [("checked", "to do"), ("x", "x")])
def test_a_third_column_that_holds_no_codes_gets_a_note(read, cells):
    content = "1\tTee\t{}\n2\tBrot\t{}\n".format(*cells)
    with pytest.warns(FirthWarning, match="third column is read as notations.*Add a header"):
        read("a.tsv", content)
    assert read("a.tsv", "uri\tlabel\tcomment\n" + content).notation_of("1") is None


def test_advice_on_an_encoding_is_what_helps_with_labels(read):
    with pytest.warns(FirthWarning, match=r"If that is wrong, save it as UTF-8\.$"):
        read("a.tsv", TSV.encode("cp1252"))
    with pytest.raises(FirthError, match=r"If it is text, save it as UTF-8\.$"):
        read("a.tsv", "1\t日本語のテキストです。これはテスト\n".encode("shift_jis"))


def test_skos_without_its_extra_gets_one_line(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyoxigraph", None)
    with pytest.raises(FirthError, match=r"^Reading .*a.ttl needs the 'skos' extra[^\n]*$"):
        read("a.ttl", TURTLE)


def test_a_plain_list_names_each_tag_by_itself(read):
    labels = read("tags.txt", "name\nCooking, Italian\n\nc++\n", None)
    assert labels.ids == ["Cooking, Italian", "c++", "name"]
    assert (labels.names_of("c++"), labels.language, labels.languages) == (["c++"], "", [])
    assert read("tags.csv", 'name\n"Cooking, Italian"\n').ids == ["Cooking, Italian"]


def test_a_table_may_have_descriptions_synonyms_and_parents(read):
    labels = read("a.csv", "tag,description,synonyms,parent\ntea,A drink,chai|cha,hot\nhot,,,\n")
    assert labels.names_of("tea") == ["tea", "chai", "cha"]
    assert (labels.description_of("tea"), labels.broader_of("tea")) == ("A drink", ["hot"])


def test_a_row_with_no_name_is_deprecated_as_in_annif(read):
    with pytest.warns(FirthWarning, match="left out 1 of 3 rows, such as line 4"):
        assert len(read("a.csv", CSV + "http://x.org/3,9,\n")) == 2


def test_the_commonest_language_is_used_with_a_note(read):
    with pytest.warns(FirthWarning, match="names in de, en, and de is used"):
        assert read("a.ttl", TURTLE, None).language == "de"
    with pytest.raises(FirthError, match=r"no name is in the language 'fi'\. Choose one of de, en"):
        read("a.ttl", TURTLE, "fi")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "\n", "holds no labels"),
        ("a.csv", "1,Tee\n", "line 1: it seems to have several columns"),
        ("a.tsv", "<http://x.org/1>  Tee\n", "line 1: it seems to have several columns"),
        ("a.tsv", "Tee\t<http://x.org/1>\n", "URIs in its second column"),
        ("a.csv", "uri,label\n1,Tee\n2,Brot, frisch\n", "line 3: it has more cells"),
        ("a.csv", 'uri,label\n1,"Tee\n2,Brot\n', "line 2: unexpected end"),
        ("a.csv", "uri,label\n,Tee\n", "line 2: it has no id"),
        ("a.tsv", '1\t"Tee\nchai"\n2\tBrot\t7\tmine\n', "line 3: it has more than an id"),
        ("a.tsv", '1\t"Tee\n2\tVinyl 12"\n', "line 1: a quote opens here"),
        ("a.json", '{"1": "Tee"}', "is JSON"),
        ("a.xlsx", "", "is a workbook"),
        ("a.ttl", TURTLE[:-30], "not valid Turtle: .*line 11"),
        ("a.rdf", XML[: XML.index('  <Concept rdf:about="tea')], "not valid RDF/XML"),
        ("a.ttl", PREFIXES + ':tea a owl:Class; rdfs:label "Tee" .', "no skos:Concept"),
        ("a.ttl", PREFIXES + ":tea a skos:Concept; owl:deprecated true .", "no labels that are in"),
        ("a.csv", "id,label,deprecated\n1,Tea,WAHR\n", "deprecated is 'WAHR' for '1'"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_cannot_be_labels_is_refused_with_the_cause(read, name, content, message):
    with pytest.raises(FirthError, match=message):
        read(name, content)


@pytest.mark.parametrize("given", ["tea", 5, {1: "Tea"}, {"a": 1}, {"a": {"colour": "red"}}, {}])
def test_a_dict_is_checked(given):
    with pytest.raises(FirthError, match="labels "):
        Labels(given)


def test_a_name_stands_for_its_best_matches():
    labels = Labels(
        {
            "a": {"label_en": "Gift", "label_de": "Geschenk", "alt_label": "Bank", "notation": "7"},
            "b": {"label_en": "Poison", "label_de": "Gift"},
            "c": "Bank",
            "d": "Bank",
            "e": "a",
        },
        "en",
    )
    asked = ["a", "<b>", "gift", " poison ", "Geschenk", "Bank", "7", "none"]
    found = [["a"], ["b"], ["a"], ["b"], ["a"], ["c", "d"], ["a"], []]
    assert list(map(labels.ids_named, asked)) == found
    assert labels.in_language("de").ids_named("Gift") == ["b"]
    assert list(display_names(labels, "acdz").values()) == ["Gift", "Bank (c)", "Bank (d)", "z"]


def test_stored_labels_open_with_no_table_or_rdf_library(read, tmp_path):
    storage.save(tmp_path / "file", "labels", *label_contents(read("a.ttl", TURTLE)))
    program = (
        "import sys, firth.storage as s; from firth.labels import restored_labels;"
        "labels = restored_labels(s.load(sys.argv[1], 'labels'));"
        "print(labels.names_of(labels.ids[1]), {'polars', 'pyoxigraph'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "file"], text=True)
    assert printed == "['Tee', 'Chai', 'Tea'] set()\n"
