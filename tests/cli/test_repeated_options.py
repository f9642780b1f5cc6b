import pytest
import typer

from firth.cli import command_line
from samples import write_lines


def single_options(command, words=()):
    for word, inner in getattr(command, "commands", {}).items():
        yield from single_options(inner, (*words, word))
    for each in command.params if words else ():
        if each.param_type_name == "option" and not (each.multiple or each.is_flag):
            yield words, each.opts


def test_every_option_that_takes_one_value_refuses_two(run):
    options = list(single_options(typer.main.get_command(command_line())))
    assert len(options) > 200
    for words, flags in options:
        result = run(*words, flags[0], "1", flags[-1], "2")
        assert result.code == 2 and f"{max(flags, key=len)} takes one value" in result.err


@pytest.mark.parametrize(
    "flags",
    [
        ["--format", "jsonl", "--format=jsonl", "--json"],
        ["--where", "kind=a", "--where", "kind=b", "--json"],
    ],
)
def test_the_same_value_and_lists_may_be_repeated(run, tmp_path, flags):
    rows = write_lines(tmp_path / "rows", [f'{{"text": "tea", "kind": "{k}"}}' for k in "ab"])
    assert run("corpus", "info", rows, *flags, "--json").json["documents"] == 2
