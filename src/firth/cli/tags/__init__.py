"""`firth tags`: train a tagger, ask it, test it and look inside it."""

import typer

from firth.cli.tags import asking, inspecting, learning

app = typer.Typer(help="Train a tagger, and suggest tags with the words that decided.")

app.command()(learning.train)
app.command()(learning.discover)
app.command()(asking.suggest)
app.command()(asking.apply)
app.command("next")(asking.next_to_tag)
app.command("shares")(asking.shares_of_tags)
app.command()(inspecting.evaluate)
app.command()(inspecting.words)
app.command()(inspecting.table)
app.command()(learning.update)
app.command()(inspecting.audit)
