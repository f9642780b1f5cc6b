"""Whatever is written comes back, wherever chunks and batches end; damage gets firth's error."""

import contextlib
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.writers import FULL, POSTS, TEXTUAL
from firth import FirthError
from firth.corpus import text_lines
from firth.corpus.columns.tag_strings import LIST, split_tags
from firth.corpus.context import ReadContext
from firth.corpus.formats import read_file
from firth.corpus.lines import line_blocks
from firth.corpus.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")

pieces = st.sampled_from([*"ab é茶😀\"',;|\\<>&[]{}\n\u0085\u2028", "<row", "</posts>", "&#1;"])
texts = st.lists(pieces, max_size=8).map(lambda parts: "x" + "".join(parts))
tag_lists = st.lists(st.text("abé#+-.", min_size=1, max_size=3), max_size=3, unique=True)
posts = st.lists(
    st.tuples(st.text("01a", min_size=1, max_size=3), texts, texts, tag_lists.map(tuple)),
    min_size=1,
    max_size=4,
)
sizes = st.sampled_from([16, 17, 31, 64, 2**20])


@pytest.mark.parametrize("name", FULL)
@settings(max_examples=30)
@given(posts=posts, size=sizes, encoding=st.sampled_from(["utf-8", "utf-16"]), crlf=st.booleans())
def test_documents_come_back(write, name, posts, size, encoding, crlf):
    text = FULL[name](posts).replace("\n", "\r\n" if crlf else "\n")
    options = ReadOptions(missing="none")
    context = ReadContext(name, options, write(name, text.encode(encoding)), batch_bytes=size)
    rows = [row for batch in read_file(context) for row in batch.iter_rows()]
    assert [(*row[:3], tuple(row[3])) for row in rows] == posts


@given(lines=st.lists(st.text("aé😀 \t\u0085\u2028\x0b")), size=sizes, crlf=st.booleans())
def test_lines_come_back(write, lines, size, crlf):
    text = "".join(line + ("\r\n" if crlf else "\n") for line in lines)
    context = ReadContext("a.txt", ReadOptions(), write("a.txt", text), batch_bytes=size)
    assert [line.decode() for _, block in line_blocks(context) for line in block] == lines
    assert list(text_lines(context.path)) == lines


@given(st.lists(st.sampled_from(["__label__", "a", "é", " ", "\t", "\v", "\f"]), max_size=12))
def test_fasttext_agrees_with_a_plain_split(load, parts):
    line = "x " + "".join(parts)
    words = [word for word in line.split() if not word.startswith("__label__")]
    labels = [word[9:] for word in line.split() if word.startswith("__label__") and word[9:]]
    ((_, _, text, tags),) = load("a.txt", line, format="fasttext")
    assert (text.split(), tags) == (words, tuple(dict.fromkeys(labels)))


@given(st.lists(st.tuples(st.text('ab "<é', min_size=1), tag_lists), min_size=1, max_size=4))
def test_annif_comes_back(load, rows):
    content = "".join(f"x{text}\t{' '.join(f'<{t}>' for t in tags)}\n" for text, tags in rows)
    documents = load("a.tsv", content, format="annif")
    assert [d[2:] for d in documents] == [(f"x{text}", tuple(tags)) for text, tags in rows]


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"]))))
def test_a_printed_list_comes_back(tags):
    assert split_tags(repr(tags), LIST) == tags


@pytest.mark.parametrize("name", TEXTUAL)
@settings(max_examples=25)
@given(
    at=st.integers(0, 500), cut=st.integers(0, 9), noise=st.binary(max_size=4), skip=st.booleans()
)
def test_damage_gives_sound_documents_or_our_error(load, name, at, cut, noise, skip):
    data = TEXTUAL[name](POSTS).encode()
    at %= len(data)
    with contextlib.suppress(FirthError):
        for id, _, _, tags in load(name, data[:at] + noise + data[at + cut :], skip_bad_rows=skip):
            assert id and all(tag and unicodedata.is_normalized("NFC", tag) for tag in tags)
