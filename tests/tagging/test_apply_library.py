"""`apply` gives RIS and MARC back with the accepted tags, and otherwise byte for byte."""

import re

import pymarc
import pytest

import firth
from corpus.catalogues import as_marc, as_marcxml, marc_record, unflagged
from firth import FirthError, FirthWarning
from firth.corpus.decisions.log import Decision, DecisionLog
from samples import TOPICS, topic_documents

NAMES = {"tea": "Thé & <co> 茶", "bread": "Brød", "stars": "Stars"}
TEA, BREAD, STARS = (" ".join(words * 2) for words in TOPICS.values())
UNSURE = "wholly unknown words"

pytestmark = pytest.mark.filterwarnings("ignore:.*(can't be promised|Windows-1252)")


@pytest.fixture(scope="module")
def tagger():
    documents = topic_documents(300)
    return firth.Tagger.train([each | {"tags": [NAMES[each["tags"][0]]]} for each in documents])


@pytest.fixture
def applied(tagger, tmp_path):
    def applied(content, suffix, tagger=tagger, **options):
        source, output, again = (tmp_path / f"{name}{suffix}" for name in ("in", "out", "again"))
        source.write_bytes(content)
        before = list(firth.read(source, **options))
        tagger.apply(firth.read(source, **options), output=output, precision=0.8)
        assert source.read_bytes() == content
        # Training sees only what people assigned. An id may be a line's number.
        assert [d.tags for d in firth.read(output, **options)] == [d.tags for d in before]
        tagger.apply(firth.read(output, **options), output=again, precision=0.8)
        assert again.read_bytes() == output.read_bytes()
        return output.read_bytes()

    return applied


def ris(added=lambda name: ""):
    return (
        f"Provider: Café\n\nTY  - JOUR\nTI  - {BREAD}\n{added('Brød')}ER  - \n\n"
        f"TY  - JOUR\nTI  - {BREAD}\nKW  - Rye\nER  - \n"
        f"TY  - JOUR\nTI  - {UNSURE}\nER  - \n"
        f"TY  - JOUR\nTI  - {STARS}\nN1  - My note\n{added('Stars')}\n"
        f"TY  - JOUR\nTI  - {STARS}\n{added('Stars')}"
    ).removesuffix("\n")


def keyword(name):
    return f"KW  - {name}\nN1  - Keywords assigned by machine (firth): {name}\n"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-be"), ("", "cp1252")],
)
def test_ris(applied, end, mark, encoding):
    before, after = ((mark + t).replace("\n", end).encode(encoding) for t in (ris(), ris(keyword)))
    assert applied(before, ".ris") == after


def test_a_tag_that_the_encoding_lacks_is_refused(applied, tmp_path):
    with pytest.raises(FirthError, match="cp1252, can't hold '茶'"):
        applied(ris().replace(BREAD, TEA).encode("cp1252"), ".ris")
    assert not (tmp_path / "out.ris").exists()


def records(added=lambda name, link: ([], [])):
    def record(title, name, link, before=(), after=()):
        subjects, note = added(name, link)
        return marc_record("001 x", f"245 00$a{title}", *before, *subjects, *note, *after)

    return [
        record(TEA, NAMES["tea"], 1, after=["999   $alocal"]),
        marc_record(f"245 00$a{BREAD}", "650  0$aRye."),
        marc_record(f"245 00$a{UNSURE}"),
        record(BREAD, "Brød", 2, before=["500   $81\\c$aA note"]),
    ]


def subject(name, link):
    return [f"650  4$8{link}\\p$a{name}$7machine-generated"], [f"883 0 $8{link}\\p$afirth"]


@pytest.mark.parametrize("between", [b"", b"\r\n"])
def test_marc(applied, between):
    before, after = (b"".join(r.as_marc() + between for r in records(*a)) for a in ((), [subject]))
    assert applied(before, ".mrc") == after


def test_marc8_stays_marc8(applied):
    before = unflagged(as_marc([marc_record(f"245 00$a{TEA} cafxe")])).replace(b"x", b"\xe2")
    after = applied(before, ".mrc")
    assert after[5:12] == before[5:12] and before[37:-1] in after
    assert b"\x1faTh\xe2e & <co> &#x8336;\x1f" in after
    assert pymarc.Record(after)["650"]["a"].startswith("Thé")


@pytest.mark.parametrize("prefix", ["", "m:"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_marcxml(applied, tmp_path, prefix, encoding):
    text = re.sub(r"<(/?)", rf"<\1{prefix}", as_marcxml(records()).decode())
    text = text.replace("xmlns", f"xmlns:{prefix}".rstrip(":"))
    before = f'<?xml version="1.0" encoding="{encoding}"?>\n<!-- kept -->{text}'.encode(encoding)
    after = applied(before, ".xml").decode(encoding)
    new = rf'\n  <{prefix}datafield tag="(650|883)" ind1=.*?</{prefix}datafield>'
    assert re.sub(new, "", after).encode(encoding) == before
    assert as_marc(pymarc.parse_xml_to_array(tmp_path / "out.xml")) == as_marc(records(subject))


def test_a_concept_gets_its_name_and_its_uri(applied, tmp_path):
    (labels := tmp_path / "labels.tsv").write_text("".join(f"<urn:{t}>\t{t}!\n" for t in TOPICS))
    documents = [each | {"tags": [f"urn:{each['tags'][0]}"]} for each in topic_documents(300)]
    tagger = firth.Tagger.train(documents, labels=labels)
    field = pymarc.Record(applied(records()[0].as_marc(), ".mrc", tagger))["650"]
    assert (field["a"], field["0"]) == ("tea!", "urn:tea")


def test_a_record_that_would_grow_too_long_stays_as_it_was(applied):
    notes = ["500   $a" + "x" * 9_000] * 11
    short = len(marc_record(f"245 00$a{TEA}", *notes, "500   $a").as_marc())
    before = marc_record(f"245 00$a{TEA}", *notes, "500   $a" + "x" * (99_990 - short)).as_marc()
    with pytest.warns(FirthWarning, match="record 1 gets no subjects"):
        assert applied(before, ".mrc") == before


def test_records_that_are_not_picked_are_copied(applied):
    assert applied(ris().encode(), ".ris", where="N1=My note").count(b"(firth)") == 1


@pytest.mark.parametrize("suffix", [".ris", ".mrc", ".xml"])
def test_a_persons_decision_is_added_as_theirs(tagger, tmp_path, suffix):
    write = {".ris": lambda _: ris().encode(), ".mrc": as_marc, ".xml": as_marcxml}[suffix]
    source, output, log = (tmp_path / name for name in (f"a{suffix}", f"b{suffix}", "log.sqlite"))
    source.write_bytes(write(records()))
    DecisionLog(log, create=True).add([Decision("tag", title=UNSURE, tags=("Oats",))])
    tagger.apply(firth.read(source, decisions=log), output=output, precision=0.8)
    assert [each.tags for each in firth.read(output)][:3] == [(), ("Rye",), ("Oats",)]


def test_only_its_own_format_can_become_one(tagger, tmp_path):
    (source := tmp_path / "in.mrc").write_bytes(as_marc(records()))
    with pytest.raises(FirthError, match="only a single ris file can become one"):
        tagger.apply(source, output=tmp_path / "out.ris")
