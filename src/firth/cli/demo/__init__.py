"""`firth demo`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import firth
from firth.cli.demo import data
from firth.cli.demo.data import SHEET, Record, starts_tagged, untagged
from firth.cli.flags import with_flags
from firth.cli.output import print_table, say
from firth.cli.tags import listings
from firth.errors import FirthError
from firth.options import ThreadsOption
from firth.runtime import compiling
from firth.runtime.printable import shell_quoted

_RESULTS = TAGGER, THEMES, VECTORS, REPORT = (
    "tagger.firth",
    "themes.firth",
    "vectors.firth",
    "report.html",
)
_QUESTION = "Design a low-pass filter with a given cutoff frequency"
_WORDS = ("matrix", "filter", "variance", "spline")
_EPOCHS = 6  # half the default, since the report lays out two maps for each
_PRECISION, _ROWS_TO_TAG, _THEMES_SHOWN = 0.9, 100, 4


@with_flags
def demo(
    options: ThreadsOption,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to fill.")
    ] = Path("firth-demo"),
) -> None:
    """Tag a spreadsheet and train word vectors, from SciPy's docstrings. Needs no download."""
    from firth.storage import atomic_folder

    threads = options.threads
    compiling.expect("tagging", "counting", "vectors", threads=threads)
    with atomic_folder(output, (*data.FILES, *_RESULTS)) as folder:
        if not (documents := data.scipy_docstrings()):
            raise FirthError("SciPy has no docstrings here. Run Python without -OO.")
        rows = data.summaries(documents)
        data.write_files(folder, documents, rows)
        tagger, unseen = _tagging_loop(rows, threads)
        tagger.save(folder / TAGGER)
        say(f'\nEach suggestion has its reasons. For "{_QUESTION}":')
        listings.suggestions(tagger.suggest(_QUESTION, k=1, explain=True), None)

        themes = _discovery(rows, threads)
        themes.save(folder / THEMES)

        vectors = firth.Vectors.train(documents, epochs=_EPOCHS, watch=_WORDS, threads=threads)
        vectors.save(folder / VECTORS)
        say(f"\nWORD VECTORS, for {len(vectors):,} words of the whole docstrings")
        near = [(word, ", ".join(n.word for n in vectors.similar(word, 4))) for word in _WORDS]
        print_table(["word", "nearest"], near)

        models = {"SciPy's subpackages": tagger, "SciPy's words": vectors}
        firth.report.write_report(folder / REPORT, models, test=unseen, title="SciPy's docstrings")
    _say_what_next(output)


def _tagging_loop(
    rows: Sequence[Record], threads: int | None
) -> tuple["firth.Tagger", list[Record]]:
    """Returns the last tagger, and the test rows, which neither round may pick or learn from."""
    tagged = [row for row in rows if starts_tagged(row)]
    rest = [row for row in rows if not starts_tagged(row)]
    test, others = rest[::2], rest[1::2]
    say(f"TAGS: a sheet describes {len(rows):,} of SciPy's functions. Which subpackage has each?")
    say(f"1. `tags train` learns from the {len(tagged):,} rows that have a tag.")
    tagger = firth.Tagger.train(tagged, threads=threads)
    say(f"2. `tags apply` accepts tags only where it expects {_PRECISION:.0%} to be right.")
    say(f"   {_accepted(tagger, test, threads)}")

    say(f"3. `tags next` picks the {_ROWS_TO_TAG} other rows that are most worth tagging.")
    picked = tagger.next(map(untagged, others), n=_ROWS_TO_TAG, threads=threads)
    ids = {int(each.id) for each in picked}
    say("   You would tag them on the page of `firth review`. Here they get SciPy's own answers.")
    say("4. Train and apply again.")
    tagger = firth.Tagger.train(tagged + [r for r in others if r["id"] in ids], threads=threads)
    say(f"   {_accepted(tagger, test, threads)}")
    return tagger, test


def _discovery(rows: Sequence[Record], threads: int | None) -> "firth.Tagger":
    tagger = firth.Tagger.discover(map(untagged, rows), quote_documents=True, threads=threads)
    say(f"\nTHEMES: with no tags at all, `tags discover` finds {len(tagger.themes)}. The largest:")
    largest = sorted(tagger.themes, key=lambda theme: -theme.size)[:_THEMES_SHOWN]
    listed = [(theme.name, theme.size, ", ".join(theme.words[:4])) for theme in largest]
    print_table(["theme", "rows", "telling words"], listed)
    return tagger


def _accepted(tagger: "firth.Tagger", rows: Sequence[Record], threads: int | None) -> str:
    applied = tagger.apply(map(untagged, rows), precision=_PRECISION, threads=threads)
    right = [
        row["tags"] == result["suggested_tags"]
        for row, result in zip(rows, applied.iter_rows(named=True), strict=True)
        if result["decision"] == "accept"
    ]
    return (
        f"Of {len(rows):,} test rows, it accepts {len(right):,}, and {sum(right):,} of those "
        f"are right. {len(rows) - len(right):,} are left to review."
    )


def _say_what_next(output: Path) -> None:
    tagger, vectors, sheet = (shell_quoted(str(output / name)) for name in (TAGGER, VECTORS, SHEET))
    say(f"\nSaved in {output}. Open {output / REPORT} in a browser, or try next:")
    say(f'  firth tags suggest {tagger} "solve a banded system of equations" --explain')
    say(f"  firth tags apply {tagger} {sheet} -o tagged.xlsx")
    say(f"  firth review {sheet}   # needs the serve extra")
    say(f"  firth report {shell_quoted(str(output / THEMES))} -o themes.html")
    say(f"  firth vectors similar {vectors} eigenvalues")
