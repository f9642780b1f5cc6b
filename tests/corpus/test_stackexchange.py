import pytest

import firth
from firth import FirthError, FirthWarning
from firth.corpus.grouping.groups import batches_with_values

DUMP = """<?xml version="1.0" encoding="utf-8"?>
<posts>
  <row Id="9" PostTypeId="2" ParentId="2" Score="5" Body="early answer" />
  <row Id="1" PostTypeId="1" Score="3" Title="Old" Body="one" Tags="&lt;a&gt;&lt;c#&gt;" />
  <row Id="2" PostTypeId="1" Score="-1" Title="New" Body="two" Tags="|a|b|" />
  <row Id="3" PostTypeId="2" ParentId="77" Score="9" Body="orphan" />
  <row Id="4" PostTypeId="5" Body="wiki" />
</posts>"""


def test_both_spellings_of_tags(load):
    assert load("Posts.xml", DUMP) == [
        ("1", "Old", "one", ("a", "c#")),
        ("2", "New", "two", ("a", "b")),
    ]


def test_an_answer_takes_its_questions_tags_and_group(write):
    corpus = firth.read(write("Posts.xml", DUMP), answers=True, min_score=0)
    with pytest.warns(FirthWarning, match="question is missing: 1"):
        (batch,) = corpus.batches()
    assert batch.select("id", "tags", "group").rows() == [
        ("9", ["a", "b"], "2"),
        ("1", ["a", "c#"], "1"),
    ]


def test_references_that_xml_forbids(load):
    body = "a&#x0E;b&#0;c\x1b&#xD83D;&#xDE00;&#xA;&#60;&amp;#x0E;&#99999999;"
    assert load("Posts.xml", DUMP.replace("one", body))[0][2] == "a b c 😀\n<&#x0E;\ufffd"


def test_entities_are_never_expanded_or_fetched(load, write):
    private = write("private.txt", "kept out")
    for declaration in ('"expanded"', f'SYSTEM "{private.as_uri()}"'):
        doctype = f"<!DOCTYPE posts [<!ENTITY e {declaration}>]><posts>"
        with pytest.raises(FirthError, match="declares entities"):
            load("Posts.xml", DUMP.replace("<posts>", doctype).replace("one", "&e;"))
    outside = write("outside.dtd", '<!ENTITY e "expanded">')
    doctype = f'<!DOCTYPE posts SYSTEM "{outside.as_uri()}"><posts>'
    with pytest.raises(FirthError, match="line 4: it is not valid XML"):
        load("Posts.xml", DUMP.replace("<posts>", doctype).replace("one", "&e;"))


def test_a_broken_row_can_be_left_out(load):
    broken = DUMP.replace('Body="one"', 'Body="one')
    with pytest.raises(FirthError, match="line 4: it is not valid XML"):
        load("Posts.xml", broken)
    with pytest.warns(FirthWarning, match="1 bad row"):
        assert [post[0] for post in load("Posts.xml", broken, skip_bad_rows=True)] == ["2"]


def test_a_dump_cut_between_rows_is_refused(load):
    with pytest.raises(FirthError, match="cut short"):
        load("Posts.xml", DUMP.removesuffix("</posts>"))


@pytest.mark.parametrize("other", [DUMP.replace("posts>", "users>"), "<posts><post/></posts>"])
def test_other_xml_is_refused(load, other):
    with pytest.raises(FirthError, match="not Stack Exchange's"):
        load("Users.xml", other)


def test_a_post_is_grouped_by_any_of_its_attributes(write):
    [batch] = batches_with_values(firth.read(write("Posts.xml", DUMP)), "score")
    assert batch["values"].to_list() == [["3"], ["-1"]]
