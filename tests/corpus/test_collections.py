"""Folders of Annif's files and of posts, references, and wikis."""

import json

import pytest

import firth
from corpus.writers import FULL, POSTS, as_post, parquet
from firth import FirthError, FirthWarning

pytestmark = pytest.mark.filterwarnings("error::firth.FirthWarning")

TEA, RYE = "http://example.org/tea", "http://example.org/rye"


@pytest.fixture
def folder(write, tmp_path):
    def read(files, **options):
        for name, content in files.items():
            write(f"folder/{name}", content)
        return list(map(as_post, firth.read(tmp_path / "folder", **options)))

    return read


def test_annifs_texts_with_their_subjects(folder):
    document = {"document_id": "j", "text": "both", "subjects": [{"uri": TEA}, {"label": "rye"}]}
    assert folder(
        {
            "train/a.txt": "steep",
            "train/a.tsv": f"\ufeff<{TEA}>\ttea\r\n<{RYE}>\trye\r\n",
            "train/a.key": "unused",
            "train/b.txt": "knead",
            "train/b.key": "rye bread, dark\n",
            "train/c.txt": "boil",
            "train/c.json": json.dumps({"subjects": [{"uri": TEA}], "metadata": {"title": "T"}}),
            "train/d.txt": "untagged",
            "train/e.json": json.dumps(document),
        }
    ) == [
        ("train/a.txt", "", "steep", (TEA, RYE)),
        ("train/b.txt", "", "knead", ("rye bread, dark",)),
        ("train/c.txt", "T", "boil", (TEA,)),
        ("train/d.txt", "", "untagged", ()),
        ("j", "", "both", (TEA, "rye")),
    ]


@pytest.mark.parametrize("uris", [f"<{TEA}> <{RYE}>", f"{TEA} {RYE}"])
def test_annifs_csv(load, uris):
    assert load("a.csv", f"document_id,text,subject_uris\nd,x,{uris}\n") == [
        ("d", "", "x", (TEA, RYE))
    ]


def test_front_matter_gives_the_title_and_tags(folder):
    files = {
        "2020/a.md": "---\ntitle: 'A: b'\ntags: [no, 3.10]\ncategories: [c]\n---\n\nsteep\n",
        "2020/b.mdx": "---\r\ntitle: B\r\ntags:\r\n  - green tea\r\n---\r\nboil",
        "2021/c.md": '+++\ntitle = "C"\n[taxonomies]\ntags = ["rye"]\n+++\nknead',
        "2021/d.md": "---\nonly a rule\n---\n",
    }
    assert folder(files) == [
        ("2020/a.md", "A: b", "steep\n", ("no", "3.10")),
        ("2020/b.mdx", "B", "boil", ("green tea",)),
        ("2021/c.md", "C", "knead", ("rye",)),
        ("2021/d.md", "", files["2021/d.md"], ()),
    ]
    assert [d[3] for d in folder({}, tag_field="categories")] == [("c",), (), (), ()]
    assert [d[3] for d in folder({}, tag_field="folders")] == [("2020",)] * 2 + [("2021",)] * 2


def test_subfolders_stay_the_tags_if_front_matter_has_none(folder):
    post = "---\ntitle: A\ndraft: false\ncomments: true\n---\nsteep"
    assert folder({"tea/a.md": post}) == [("tea/a.md", "A", "steep", ("tea",))]


def test_front_matter_that_is_not_valid_is_noted(load):
    with pytest.warns(FirthWarning, match="front matter that is not valid"):
        assert load("a.md", "---\ntitle: a: b\n---\nx")[0][1] == ""


@pytest.mark.parametrize(
    "data", [{"Posts.xml": FULL["Posts.xml"](POSTS)}, {"data/train.parquet": parquet(POSTS)}]
)
def test_data_beside_its_readme_and_licence(folder, data):
    with pytest.warns(FirthWarning, match="not 3 more"):
        assert (
            folder(data | {"README.md": "a", "license.txt": "b", "dataset_infos.json": "{}"})
            == POSTS
        )


def test_posts_that_a_dump_adds_are_left_out(load):
    rows = "".join(f'<row Id="{n}" PostTypeId="1" Body="x"/>' for n in (1, 1000000001, 1000000010))
    assert [d[0] for d in load("Posts.xml", f"<posts>{rows}</posts>")] == ["1"]


@pytest.mark.parametrize("name", ["refs.ris", "export.txt"])
def test_references(load, name):
    content = (
        "TY  - JOUR\nTI  - Green\ntea\nAB  - steep\nKW  - tea\nhot drinks\nER  - \n\n"
        "TY  - BOOK\nT1  - Rye\nN2  - knead\nKW  - bread\nKW  - rye, dark\nID  - r7\nER  -\n"
    )
    assert load(name, content) == [
        ("1", "Green tea", "steep", ("tea", "hot drinks")),
        ("r7", "Rye", "knead", ("bread", "rye, dark")),
    ]


def test_a_wiki(load):
    text = "'''Tee''' [[Blatt|Blätter]]{{Box|{{x}}}} [[Kategorie:Heiße_Getränke|T]][[Category:Tea]]"
    content = (
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/"><siteinfo><namespaces>'
        '<namespace key="14">Kategorie</namespace></namespaces></siteinfo>'
        f"<page><title>Tee</title><ns>0</ns><id>5</id><revision><text>{text}</text></revision></page>"
        "<page><title>Talk</title><ns>1</ns></page><page><ns>0</ns><redirect/></page></mediawiki>"
    )
    assert load("wiki.xml", content) == [("5", "Tee", "Tee Blätter", ("Heiße Getränke", "Tea"))]
    with pytest.raises(FirthError, match="not valid XML"):
        load("wiki.xml", content[:-20])
