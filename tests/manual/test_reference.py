"""The reference states what is public, so it must have all that firth exports or has released."""

import re
from pathlib import Path
from pkgutil import resolve_name

import firth
import firth.sklearn

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/reference/python.md").read_text("utf-8")
LISTED = {
    resolve_name(name): members.split()
    for name, members in re.findall(r"^::: (\S+)(.*(?:\n {4}.*)*)", PAGE, re.MULTILINE)
}
RELEASED = (ROOT / "tests/fixtures/version-1/interface.txt").read_text().splitlines()


def test_it_has_every_exported_name():
    modules = firth, firth.counts, firth.report, firth.sklearn, firth.tagging, firth.vectors
    names = [f"{module.__name__}.{name}" for module in modules for name in module.__all__]
    unnamed = [name for name in names if f"`{name}`" not in PAGE]
    assert [name for name in unnamed if resolve_name(name) not in LISTED] == []


def test_it_has_every_released_method():
    for kind in (firth.Corpus, firth.Counts, firth.Tagger, firth.Tokenizer, firth.Vectors):
        prefix = f"{kind.__name__.lower()}."
        released = {line.removeprefix(prefix) for line in RELEASED if line.startswith(prefix)}
        methods = {name for name in released if callable(getattr(kind, name, None))}
        assert methods and methods <= set(LISTED[kind])
