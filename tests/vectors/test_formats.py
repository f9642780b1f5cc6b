"""Reading and writing other tools' vector files."""

import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors

from firth import FirthError, FirthWarning, Vectors
from firth.vectors.formats import FORMATS, source

pytestmark = pytest.mark.filterwarnings("error::firth.FirthWarning")


@pytest.fixture
def load(tmp_path):
    def load(contents, **options):
        path = tmp_path / "file"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return Vectors.load(path, **options)

    return load


@pytest.fixture
def vectors():
    words = ["12", "the", "и", '"', "#", "\u0085x", "a\u00a0b", "<unk>", "nan"]
    random = np.random.default_rng(0)
    return Vectors(words, random.normal(size=(9, 5)) * 10.0 ** random.integers(-9, 9, (9, 5)))


def floats(*values):
    return np.array(values, "<f4").tobytes()


@pytest.mark.parametrize("piece_bytes", [100, 2**20])
@pytest.mark.parametrize("name", ["out", "out.gz"])
@pytest.mark.parametrize("format", FORMATS)
def test_what_is_written_reads_back(vectors, tmp_path, monkeypatch, format, name, piece_bytes):
    monkeypatch.setattr(source, "PIECE_BYTES", piece_bytes)
    vectors.export(tmp_path / name, format=format)
    loaded = Vectors.load(tmp_path / name)
    assert loaded.words == vectors.words
    assert np.array_equal(loaded.matrix, vectors.matrix)


@pytest.mark.parametrize("name", ["out", "out.gz"])
@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
def test_gensim_reads_ours_and_we_read_gensims(vectors, tmp_path, format, name):
    path, binary, headless = str(tmp_path / name), format.endswith("binary"), format == "glove"
    vectors.export(path, format=format)
    peer = KeyedVectors.load_word2vec_format(path, binary=binary, no_header=headless)
    assert peer.index_to_key == vectors.words
    assert np.array_equal(peer.vectors, vectors.matrix)
    peer.save_word2vec_format(path, binary=binary, write_header=not headless)
    loaded = Vectors.load(path)
    assert loaded.words == vectors.words
    assert np.array_equal(loaded.matrix, vectors.matrix)


@pytest.mark.parametrize(
    "contents",
    [
        "2 2\na 0.5 -1 \nb 2e0 +3 \n",
        "a 0.5 -1\r\nb 2 3\r\n\r\n",
        "\ufeff2 2\r\na .5 -1\nb 2 3",
        "a\t0.5\t-1\n\n  b   2  3\n",
        "a\t0.5 -1\nb\t2 3\n",
        "2 2\na 0.5 -1\nb 2 3\n".encode("utf-16"),
        gzip.compress(b"a 0.5 -1\nb 2 3\n", mtime=0),
        b"2 2\na " + floats(0.5, -1) + b"\nb " + floats(2, 3) + b"\n",
        b"2 2\na " + floats(0.5, -1) + b"b " + floats(2, 3),
    ],
)
def test_spellings_of_one_file(load, contents):
    loaded = load(contents)
    assert (loaded.words, loaded.matrix.tolist()) == (["a", "b"], [[0.5, -1], [2, 3]])


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        ("3 2\na 1 2\nb 3 4\n", "line 4: the file ends after 2 of the 3"),
        ("3 2\n", "line 2: the file ends after 0 of the 3"),
        ("1 2\na 1 2\nb 3 4\n", "line 3: the header promises 1"),
        ("0 2\n", "line 1"),
        ("a 1 2\rb 3 4\r", "CR alone"),
        ("2 3\na 1 2\nb 3 4\n", "line 2: 'a' has 2 values, not 3"),
        ("a 1 2\n\nb 3\nc 5 6\n", "line 3: 'b' has 1 values, not 2"),
        ("a 1 2\nb 3 4 5\n", "line 2: 'b' has 3 values, not 2"),
        ("a 1 2 3\nb 3  4\n", "line 2: 'b' has 2 values, not 3"),
        ("a 1\nb\nc 2\n", "line 2: 'b' has 0 values"),
        ("a 1 2\nb 3 x\n", "line 2: 'x' is not a number"),
        ("a 1 2\nb 3 nan\n", "line 2: the vector of 'b' is not finite"),
        ("a 1 2\nb 3 1e99\n", "line 2: the vector of 'b' is not finite"),
        ("a 0.123456 0.123456 0.12", "line 1: the file ends inside a number"),
        ("Some other text\n", "line 1: .* is not a word and its numbers"),
        ("0.5\t0.25\n", "numbers but no words"),
        (b"2 2\na " + floats(1, 2) + b"b " + floats(3), "row 2: the file ends inside"),
        (b"2 2\na " + floats(1, 2), "row 2: the file ends after 1 of the 2"),
        (gzip.compress(b"a 1 2\n" * 99, mtime=0)[:-9], "can't be read"),
        (b"\x80\x04\x95", "pickle"),
    ],
)
def test_faulty_files_are_refused_with_their_line(load, contents, message):
    with pytest.raises(FirthError, match=f"file.*{message}"):
        load(contents)


def test_lines_are_counted_across_pieces(load, monkeypatch):
    monkeypatch.setattr(source, "PIECE_BYTES", 32)
    with pytest.raises(FirthError, match="line 41:"):
        load("".join(f"w{number} 1 2\n" for number in range(40)) + "bad 1\n")


def test_only_ascii_spacing_separates(load):
    loaded = load("\u0085 0.1 0.2\nok 0.3 0.4\n")
    assert (loaded.words, loaded.dim) == (["\u0085", "ok"], 2)


def test_a_repeated_word_keeps_its_first_vector(load):
    with pytest.warns(FirthWarning, match="'a' at lines 1 and 3"):
        loaded = load("a 1 0\nb 0 1\na 2 2\nc 3 3\n")
    assert (loaded.words, loaded.matrix.tolist()) == (["a", "b", "c"], [[1, 0], [0, 1], [3, 3]])


def test_odd_words_are_read_with_a_warning(load):
    with pytest.warns(FirthWarning, match="not UTF-8.*line 2"):
        assert load(b"1 2\nab\xe3\x83 0.6 0.1\n").words == ["ab\ufffd"]
    with pytest.warns(FirthWarning, match="spaces.*line 2"):
        assert load("a 1 2\n. . . 3 4\n").words == ["a", ". . ."]
    with pytest.warns(FirthWarning, match="may be cut short"):
        assert load("a 0.25 0.1").dim == 2


def test_stanfords_header_leaves_out_its_last_row(load):
    assert load("1 2\na 1 2\n<unk> 3 4\n").words == ["a", "<unk>"]


def test_a_format_overrides_the_first_lines(load):
    assert load("7 1\n8 2\n", format="glove").words == ["7", "8"]
    with pytest.raises(FirthError, match="the format is glove"):
        load("a 1 2\n", format="word2vec")


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
@pytest.mark.parametrize("word", ["ice cream", "a\nb", ""])
def test_a_word_that_a_format_cannot_hold_is_refused_before_writing(tmp_path, format, word):
    with pytest.raises(FirthError) as refusal:
        Vectors([word, "tea"], np.eye(2)).export(tmp_path / "out", format=format)
    assert repr(word) in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("counts", "expected"),
    [(None, "a\nb c\nd\n"), ([3, 2, 1], "word\tcount\na\t3\nb c\t2\nd\t1\n")],
)
def test_projector_metadata_has_a_header_only_with_two_columns(tmp_path, counts, expected):
    vectors = Vectors(["a", "b c", "d"], np.eye(3), counts=counts)
    vectors.export(tmp_path / "v.tsv", format="projector")
    assert (tmp_path / "v_metadata.tsv").read_text() == expected
    assert np.array_equal(np.loadtxt(tmp_path / "v.tsv", delimiter="\t"), np.eye(3))


def test_projector_labels_stay_text_in_a_spreadsheet(tmp_path):
    formulas, plain = ["=1+1", "@SUM(1)", "-2+3", '"=A1"', "+cmd|x!y"], ["=", "-lrb-", "@me", "c++"]
    with pytest.warns(UserWarning, match="spreadsheet"):
        Vectors(formulas + plain, np.eye(9)).export(tmp_path / "v.tsv", format="projector")
    labels = (tmp_path / "v_metadata.tsv").read_text().split()
    assert labels == [f"'{formula}" for formula in formulas] + plain


@pytest.mark.parametrize("first", ["1e-7", "0"])
def test_a_projectors_first_number_is_never_taken_for_a_word(tmp_path, first):
    (tmp_path / "v.tsv").write_text(f"{first}\t0.5\t1.5\n2.5\t3.5\t4.5\n")
    (tmp_path / "v_metadata.tsv").write_text("a\nb\n")
    loaded = Vectors.load(tmp_path / "v.tsv")
    assert loaded.words == ["a", "b"]
    assert loaded["a"] == pytest.approx([float(first), 0.5, 1.5])


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zst"])
def test_compression_is_written_by_name_and_read_by_content(tmp_path, ending):
    vectors, path = Vectors(["BZh9", "b"], [[1, 2], [3, 4]]), tmp_path / f"v.{ending}"
    vectors.export(path, format="glove")
    packed, plain = path.read_bytes(), b"BZh9 1.0 2.0\nb 3.0 4.0\n"
    assert packed != plain
    for file in (path, tmp_path / "v"):
        for contents in (packed, plain):
            file.write_bytes(contents)
            assert Vectors.load(file).words == vectors.words
        file.write_bytes(packed[:8] + bytes(byte ^ 0x55 for byte in packed[8:]))
        with pytest.raises(FirthError, match="can't be read"):
            Vectors.load(file)
