"""`firth demo`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from firth.cli import tags_display
from firth.cli.flags import with_flags
from firth.cli.output import note, print_table, say
from firth.errors import FirthError
from firth.options import ThreadsOption
from firth.printable import shell_quoted

_FILES = CORPUS, TAGGER, VECTORS, REPORT = (
    "scipy.jsonl",
    "tagger.firth",
    "vectors.firth",
    "report.html",
)
_QUESTIONS = (
    "Design a low-pass filter with a given cutoff frequency",
    "Test whether two samples come from the same distribution",
    "Find the minimum of an objective function subject to constraints",
)
_WORDS = ("matrix", "filter", "variance", "spline")


@with_flags
def demo(
    options: ThreadsOption,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to fill.")
    ] = Path("firth-demo"),
) -> None:
    """Train a tagger and word vectors on SciPy's docstrings. Needs no download."""
    from firth import Tagger, Vectors
    from firth.demo import scipy_docstrings
    from firth.report import write_report
    from firth.storage import atomic_folder

    with atomic_folder(output, _FILES) as folder:
        documents = scipy_docstrings()
        if not documents:
            raise FirthError("SciPy has no docstrings here. Run Python without -OO.")
        lines = "".join(json.dumps(document) + "\n" for document in documents)
        (folder / CORPUS).write_text(lines, encoding="ascii")
        say(f"The corpus is {len(documents):,} SciPy docstrings, each tagged with its subpackage.")
        note("The first run compiles firth's kernels, which takes up to a minute.")

        tagger = Tagger.train(documents, holdout=0.2, threads=options.threads)
        tagger.save(folder / TAGGER)
        if tagger.holdout:
            say("\nTAGS")
            tags_display.evaluation(tagger.holdout, kind="held-out document")
        for question in _QUESTIONS:
            say(f'\n"{question}"')
            tags_display.suggestions(tagger.suggest(question, k=1, explain=True), None)

        vectors = Vectors.train(documents, watch=_WORDS, threads=options.threads)
        vectors.save(folder / VECTORS)
        say(f"\nWORD VECTORS, for {len(vectors):,} words")
        near = [(word, ", ".join(n.word for n in vectors.similar(word, 6))) for word in _WORDS]
        print_table(["word", "nearest"], near)

        models = {"SciPy's subpackages": tagger, "SciPy's words": vectors}
        write_report(folder / REPORT, models, test=tagger.holdout, title="SciPy's docstrings")

    tagger_path, vectors_path = (shell_quoted(str(output / name)) for name in (TAGGER, VECTORS))
    say(f"\nSaved in {output}. Open {output / REPORT} in a browser, or try next:")
    say(f'  firth tags suggest {tagger_path} "solve a banded system of equations" --explain')
    say(f"  firth vectors similar {vectors_path} eigenvalues")
