"""Files to try firth on, which need no download: SciPy's docstrings, tagged by subpackage."""

import inspect
import json
import re
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

Record = dict[str, Any]

FILES = CORPUS, SHEET, UNTAGGED, NAMES, ANSWERS, ANNIF_SUBJECTS, ANNIF_TRAIN, ANNIF_TEST = (
    "scipy.jsonl",
    "functions.xlsx",
    "untagged.xlsx",
    "names.csv",
    "answers.xlsx",
    "annif-subjects.tsv",
    "annif-train.tsv",
    "annif-test.tsv",
)

SUBPACKAGES = (
    "cluster.hierarchy cluster.vq fft integrate interpolate io linalg ndimage optimize signal "
    "sparse sparse.csgraph sparse.linalg spatial spatial.distance special stats"
).split()

_SUBJECTS = {
    "cluster": "Clustering",
    "fft": "Fourier transforms",
    "integrate": "Integration",
    "interpolate": "Interpolation",
    "io": "Input and output",
    "linalg": "Linear algebra",
    "ndimage": "Image processing",
    "optimize": "Optimization",
    "signal": "Signal processing",
    "sparse": "Sparse arrays",
    "spatial": "Spatial algorithms",
    "special": "Special functions",
    "stats": "Statistics",
}
_NAMES = "|".join(_SUBJECTS)
# scipy.stats, "from scipy import stats" and stats.norm would all give the tag away.
_GIVEAWAY = re.compile(
    rf"\bscipy\.\w+|\bfrom scipy import .*|\b(?:{_NAMES})\.(?=\w)|\bas (?:{_NAMES})$",
    re.MULTILINE,
)
_SIGNATURE = re.compile(r"\s*\w+\(")
_SHORTEST = 100
_MERGED = ("continuous random variable", "cumulative distribution function")


def scipy_docstrings() -> list[Record]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        # One function under two names would put a test document in the training set.
        distinct = {text: name for name, text in _docstrings()}
    return [
        {"id": name, "text": _GIVEAWAY.sub("", text), "tags": [name.split(".")[1]]}
        for text, name in distinct.items()
    ]


def _docstrings() -> Iterator[tuple[str, str]]:
    for subpackage in SUBPACKAGES:
        module = import_module(f"scipy.{subpackage}")
        for name in sorted(module.__all__):
            member = getattr(module, name)
            text = inspect.getdoc(member) or ""
            if callable(member) and len(text) >= _SHORTEST:
                yield f"{module.__name__}.{name}", text


def summaries(documents: Iterable[Record]) -> list[Record]:
    """Each docstring's first paragraph of prose: a text as short as a ticket's."""
    rows = []
    for number, document in enumerate(documents, 1):
        paragraphs = [each for each in document["text"].split("\n\n") if each.strip()]
        prose = next((each for each in paragraphs if not _SIGNATURE.match(each)), paragraphs[0])
        function = document["id"].rpartition(".")[2]
        text = " ".join(prose.split())
        rows.append({"id": number, "function": function, "text": text, "tags": document["tags"]})
    return rows


def starts_tagged(row: Record) -> bool:
    """A third of the rows, and the same ones when SciPy gains a function."""
    return zlib.crc32(row["function"].encode()) % 3 == 0


def write_files(folder: Path, documents: Sequence[Record], rows: Sequence[Record]) -> None:
    tagged = [row for row in rows if starts_tagged(row)]
    others = [row for row in rows if not starts_tagged(row)]
    _write_lines(folder / CORPUS, map(json.dumps, documents))
    _write_sheet(folder / SHEET, [row if starts_tagged(row) else untagged(row) for row in rows])
    _write_sheet(folder / UNTAGGED, list(map(untagged, rows)))
    _write_lines(folder / NAMES, (f"{theme},Distributions" for theme in _MERGED))
    _write_sheet(folder / ANSWERS, others)
    subjects = (f"{_uri(tag)}\t{name}" for tag, name in _SUBJECTS.items())
    _write_lines(folder / ANNIF_SUBJECTS, subjects)
    for name, part in ((ANNIF_TRAIN, others), (ANNIF_TEST, tagged)):
        _write_lines(folder / name, (f"{row['text']}\t{_uri(row['tags'][0])}" for row in part))


def untagged(row: Record) -> Record:
    return row | {"tags": []}


def _uri(tag: str) -> str:
    return f"<https://example.org/{tag}>"


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _write_sheet(path: Path, rows: Sequence[Record]) -> None:
    from xlsxwriter import Workbook  # here, since `firth --help` loads this file

    with Workbook(path, {"strings_to_formulas": False, "strings_to_urls": False}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["id", "function", "summary", "tag"])
        for at, row in enumerate(rows, 1):
            sheet.write_row(at, 0, [row["id"], row["function"], row["text"], *row["tags"]])
        for column, width in enumerate((6, 24, 70, 12)):
            sheet.set_column(column, column, width)
