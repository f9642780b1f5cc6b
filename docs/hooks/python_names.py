"""Replace each line `::: firth.NAME MEMBER...` by signatures and docstrings from the source.

It imports what it describes, because many calls get their keywords and help only at run time.
"""

import ast
import dataclasses
import html
import inspect
import re
import textwrap
from itertools import pairwise
from pkgutil import resolve_name

DIRECTIVE = re.compile(r"^::: (firth\.\S+)(.*(?:\n {4}.*)*)", re.MULTILINE)
SECTION = re.compile(r"^(Args|Attributes|Raises|Returns|Examples?):\n((?: {4}.*\n?|\n)*)", re.M)
EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
# Their arguments are not for users: `read`, `train` and `load` make these.
MADE_BY_FIRTH = {"Corpus", "Counts", "Tagger"}
LINE = 80


def on_page_markdown(markdown, **_):
    return DIRECTIVE.sub(lambda line: "\n\n".join(described(line[1], line[2].split())), markdown)


def described(name, members):
    value = resolve_name(name)
    yield f"### `{name}`"
    if not inspect.isclass(value):
        yield from (signature(name, value), prose(value.__doc__))
        return
    fields, notes = fields_of(value), attribute_notes(value)
    is_result = fields and value.__name__ not in ("Document", "Tokenizer")
    if not (is_result or issubclass(value, Exception) or value.__name__ in MADE_BY_FIRTH):
        yield signature(name, value)
    if not value.__doc__.startswith(f"{value.__name__}("):  # Python's own, for lack of one
        yield prose(value.__doc__)
    if not fields and "Args:" in (value.__init__.__doc__ or ""):
        yield prose(value.__init__.__doc__)
    calls = [each for each in members if inspect.isroutine(getattr(value, each, None))]
    attributes = [*(fields if is_result else ()), *(each for each in members if each not in calls)]
    if attributes:
        yield "\n".join(attribute(value, each, notes) for each in attributes)
    for each in calls:
        yield f"#### `{value.__name__}.{each}`"
        yield from (signature(each, getattr(value, each)), prose(getattr(value, each).__doc__))


def fields_of(kind):
    if dataclasses.is_dataclass(kind):
        return [each.name for each in dataclasses.fields(kind) if not each.name.startswith("_")]
    return getattr(kind, "_fields", ())


def attribute_notes(kind):
    """Each attribute's type, and the string that follows it in the source."""
    notes = {}
    for base in (each for each in kind.__mro__ if each.__module__.startswith("firth")):
        tree = ast.parse(textwrap.dedent(inspect.getsource(base)))
        for body in (n.body for n in ast.walk(tree) if type(n) in (ast.ClassDef, ast.FunctionDef)):
            for statement, following in pairwise([*body, None]):
                if isinstance(statement, ast.Assign | ast.AnnAssign):
                    is_typed = isinstance(statement, ast.AnnAssign)
                    target = statement.target if is_typed else statement.targets[0]
                    note = f"`{ast.unparse(statement.annotation)}`. " if is_typed else ""
                    match following:
                        case ast.Expr(ast.Constant(str() as text)):
                            note += prose(text)
                    notes.setdefault(ast.unparse(target).removeprefix("self."), note)
    return notes


def attribute(kind, name, notes):
    """Raises KeyError for a name that the class lacks."""
    member = getattr(kind, name, None)
    note = prose(member.__doc__) if isinstance(member, property) else notes[name]
    return f"- **`{name}`** {' '.join(note.split())}"


def signature(name, call):
    parts, found = [], inspect.signature(call)
    for each in found.parameters.values():
        if each.kind == each.KEYWORD_ONLY and not any(part.startswith("*") for part in parts):
            parts.append("*")
        if each.name != "self":
            parts.append(str(each.replace(annotation=each.empty)))
    result = found.return_annotation
    result = result if isinstance(result, str) else inspect.formatannotation(result)
    has_result = inspect.isroutine(call) and found.return_annotation is not found.empty
    ending = " -> " + re.sub(r"(?:\w+\.)+|'", "", result) if has_result else ""
    lines = textwrap.wrap(f"{name}({', '.join(parts)}){ending}", LINE, subsequent_indent="    ")
    return "\n".join(["```python", *lines, "```"])


def prose(docstring):
    """A docstring in Google's style, as Markdown."""
    text = SECTION.sub(section, inspect.cleandoc(docstring or "") + "\n")
    pieces = EXAMPLE.split(text)
    examples = [f"```pycon\n{example}\n```" for example in EXAMPLE.findall(text)]
    return "".join(
        escaped(piece) + example for piece, example in zip(pieces, [*examples, ""], strict=True)
    ).strip()


def section(match):
    title, body = match[1], textwrap.dedent(match[2]).strip()
    if title.startswith("Example"):
        return f"{body}\n\n"
    entries = (" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", body))
    items = (re.sub(r"^([\w*, ]+):", r"`\1`:", entry) for entry in entries)
    heading = "Arguments" if title == "Args" else title
    return "\n".join([f"**{heading}**\n", *(f"- {item}" for item in items), "\n"])


def escaped(text):
    """Outside backticks, a < is a sign and no HTML."""
    parts = text.split("`")
    parts[::2] = [html.escape(part, quote=False) for part in parts[::2]]
    return "`".join(parts)
