"""Replace the line `::: commands` by each command's help, as the source states it."""

import html
import inspect
from collections import defaultdict

import typer

from firth.cli import command_line


def on_page_markdown(markdown, **_):
    if "\n::: commands" not in markdown:
        return markdown
    program = typer.main.get_command(command_line())
    commands = dict(leaves(program, "firth"))
    shared = shared_panels(commands.values())
    parts = [part for name, each in commands.items() for part in described(name, each, shared)]
    for panel, parameters in shared.items():
        parts += [f"## {panel} options", table(parameters)]
    return markdown.replace("::: commands", "\n\n".join(parts))


def leaves(command, name):
    if not hasattr(command, "commands"):
        yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from leaves(inner, f"{name} {word}")


def panels(command):
    """Its parameters, by the heading that `--help` puts above them."""
    found = defaultdict(list)
    for each in command.params:
        found[each.rich_help_panel].append(each)
    return found


def shared_panels(commands):
    """Options that many commands have, such as those for reading, are listed once."""
    uses = defaultdict(list)
    for command in commands:
        for panel, parameters in panels(command).items():
            uses[panel].append(parameters)
    return {panel: max(lists, key=len) for panel, lists in uses.items() if panel and lists[2:]}


def described(name, command, shared):
    arguments = [shown(each) for each in command.params if each.param_type_name == "argument"]
    yield f"## {name}"
    yield f"```text\n{' '.join([name, '[OPTIONS]', *arguments])}\n```"
    yield html.escape(inspect.cleandoc(command.help), quote=False)
    own, links = [], []
    for panel, parameters in panels(command).items():
        if panel in shared and table(parameters) == table(shared[panel]):
            links.append(f"[{panel.lower()} options](#{panel.lower().replace(' ', '-')}-options)")
        else:
            own += parameters
    yield table(own)
    if links:
        yield f"It also takes the {' and the '.join(links)}."


def table(parameters):
    rows = (f"| `{shown(each)}` | {cell(each.help)} | {default(each)} |" for each in parameters)
    return "\n".join(["| Argument or option | Meaning | Default |", "| --- | --- | --- |", *rows])


def shown(parameter):
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    value = "" if parameter.is_flag else parameter.metavar or parameter.name.upper()
    return f"{', '.join(parameter.opts + parameter.secondary_opts)} {value}".strip()


def default(parameter):
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return cell(parameter.show_default)
    return (
        "" if parameter.default is None or parameter.default is False else cell(parameter.default)
    )


def cell(text):
    text = "" if text is None else str(text)
    return html.escape(text, quote=False).replace("|", "&#124;").replace("*", "&#42;")
