"""Write sections as one HTML page that holds its own styles, scripts and data."""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Sequence
from hashlib import sha256
from importlib.resources import files

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from firth.report.cards import (
    Card,
    Cell,
    Figures,
    Noted,
    Quote,
    Section,
    TableCard,
    TagLookup,
    Term,
)
from firth.report.figures.style import DARK, LIGHT, TITLE_HEIGHT, Spec
from firth.report.figures.timeline import SLIDER_HEIGHT
from firth.report.text import escaped, label, percent

_ZOOM = (
    '<div class="zoom"><button type="button" aria-label="Zoom in" value="0.6">+</button>'
    '<button type="button" aria-label="Zoom out" value="1.667">\N{MINUS SIGN}</button>'
    '<button type="button">Reset</button></div>'
)
_MOST_BUTTONS = 4
_MOST_BUTTON_LETTERS = 36
# They share one scope, and the last starts the page.
_SCRIPTS = ("labels.js", "paper.js", "player.js", "figures.js", "lookup.js", "report.js")


def page(title: str, sections: Sequence[Section]) -> str:
    scripts = [get_plotlyjs(), _lines(['"use strict";', *map(_asset, _SCRIPTS)])]
    hashes = " ".join(
        f"'sha256-{b64encode(sha256(s.encode()).digest()).decode()}'" for s in scripts
    )
    # The browser itself then keeps the page offline. Plotly's 3D code needs eval.
    policy = (
        f"default-src 'none'; script-src {hashes} 'unsafe-eval'; style-src 'unsafe-inline'; "
        "img-src data: blob:; form-action 'none'; base-uri 'none'"
    )
    kinds = [section.title for section in sections]
    links = (
        f'<a href="#section-{at}">{section.title}'
        + (f" <small>{label(section.name, 24)}</small>" if kinds.count(section.title) > 1 else "")
        + "</a>"
        for at, section in enumerate(sections, 1)
    )
    verdicts = [section for section in sections if section.verdict]
    summary = (
        '<p class="verdict">'
        + (f"<strong>{escaped(section.name)}</strong> " if len(verdicts) > 1 else "")
        + f"{escaped(section.verdict)}</p>"
        + "".join(f'<p class="note caveat">{escaped(each)}</p>' for each in section.caveats)
        for section in verdicts
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escaped(title)}</title>
<link rel="icon" href="data:,">
<style>{_asset("theme.css")}{_asset("report.css")}</style>
<style media="print">{_asset("print.css")}</style>
</head>
<body>
<header>
<h1>{escaped(title)}</h1>
<button id="dark" type="button" aria-pressed="false">Dark</button>
{_lines(summary)}
</header>
<nav aria-label="Sections">{"".join(links)}</nav>
<main aria-busy="true">
<noscript><p class="note">The figures need JavaScript.</p></noscript>
{_lines(_section(at, section) for at, section in enumerate(sections, 1))}
</main>
<footer>Made by firth. This file works offline, and sends nothing anywhere.</footer>
{_data({"light": LIGHT, "dark": DARK}, "templates")}
{_lines(f"<script>{script}</script>" for script in scripts)}
</body>
</html>
"""


def _section(number: int, section: Section) -> str:
    facts = (f"<div><dt>{k}</dt><dd>{escaped(v)}</dd></div>" for k, v in section.facts.items())
    cards = (
        f'<article class="card{" wide" * card.wide}">\n<h3>{escaped(card.title)}</h3>\n'
        f"<p>{escaped(card.caption)}</p>\n{_content(card)}\n</article>"
        for card in section.cards
    )
    return f"""<section id="section-{number}">
<div class="opening">
<h2>{section.title} <small>{escaped(section.name)}</small></h2>
<p>{escaped(section.lead)}</p>
<dl>{"".join(facts)}</dl>
{_lines(f'<p class="note">{escaped(note)}</p>' for note in section.notes)}
</div>
<div class="cards">
{_lines(cards)}
</div>
</section>"""


def _content(card: Card) -> str:
    if isinstance(card, TagLookup):
        return _asset("lookup.html") + _packed(card.data)
    return _table(card) if isinstance(card, TableCard) else _figures(card)


def _figures(card: Figures) -> str:
    names, parts = list(card.views), []
    if len(names) <= _MOST_BUTTONS and len("".join(names)) <= _MOST_BUTTON_LETTERS:
        buttons = "".join(
            f'<button type="button" aria-pressed="{json.dumps(at == 0)}">{label(name)}</button>'
            for at, name in enumerate(names)
        )
        parts += [f'<div class="views" role="group" aria-label="{card.choice}">{buttons}</div>']
    else:
        options = "".join(f"<option>{label(name)}</option>" for name in names)
        parts += [f'<label>{card.choice} <select autocomplete="off">{options}</select></label>']
    if names == [""]:
        parts.clear()
    if card.views[names[0]].frames:
        parts += [
            '<div class="player"><button type="button">Play</button>'
            '<input type="range" aria-label="Epoch" autocomplete="off"><output></output></div>'
        ]
    if any(getattr(trace, "customdata", None) for trace in card.views[names[0]].data):
        parts += [_ZOOM]
    controls = f'<div class="controls">{"".join(parts)}</div>\n' if parts else ""
    views = [_untitled(figure) for figure in card.views.values()]
    return (
        f'{controls}<div class="scroll"><div class="plot" role="figure" '
        f'aria-label="{escaped(card.title)}" style="height:{views[0]["layout"]["height"]}px">'
        f"</div></div>\n{_data(views, 'figures')}"
    )


def _untitled(figure: go.Figure) -> Spec:
    """The page has its own headings, themes and player, which suit a phone and a keyboard."""
    plain: Spec = figure.to_dict()
    layout = plain["layout"]
    del layout["title"], layout["template"]
    layout["margin"]["t"] -= TITLE_HEIGHT
    layout["height"] -= TITLE_HEIGHT
    if figure.frames:
        layout["height"] -= SLIDER_HEIGHT
        layout["sliders"][0]["visible"] = layout["updatemenus"][0]["visible"] = False
    return plain


def _table(table: TableCard) -> str:
    kind = ' class="prose"' * table.prose
    heads = "".join(f'<th scope="col">{escaped(name)}</th>' for name in table.headers)
    rows = (
        f'<tr><th scope="row">{_cell(name)}</th>'
        + "".join(f"<td>{_cell(cell)}</td>" for cell in cells)
        + "</tr>"
        for name, *cells in table.rows
    )
    return (
        f'<div class="scroll" tabindex="0"><table{kind}>\n<thead><tr>{heads}</tr></thead>\n'
        f"<tbody>\n{_lines(rows)}\n</tbody></table></div>"
    )


def _cell(cell: Cell) -> str:
    if isinstance(cell, Quote):
        text, start, end, source = cell
        before, marked, after = map(escaped, (text[:start], text[start:end], text[end:]))
        quoted = f"{before}<strong>{marked}</strong>{after}<small>{escaped(source)}</small>"
        return f'<div class="quote">{quoted}</div>'
    if isinstance(cell, Term | Noted):
        return f"{_cell(cell[0])}<small>{escaped(cell[1])}</small>"
    if isinstance(cell, str):
        return escaped(cell)
    return f"{cell:,}" if isinstance(cell, int) else percent(cell)


def _packed(value: object) -> str:
    """Compressed JSON, for data that grows with the number of tags."""
    packed = zlib.compress(json.dumps(value, separators=(",", ":")).encode())
    return f'<script type="text/plain" class="packed">{b64encode(packed).decode()}</script>'


def _data(value: object, kind: str) -> str:
    """With no "<" in it, nothing in the JSON can end its script element."""
    text = json.dumps(value, separators=(",", ":"), sort_keys=True).replace("<", "\\u003c")
    return f'<script type="application/json" class="{kind}">{text}</script>'


def _asset(name: str) -> str:
    return (files("firth.report") / "assets" / name).read_text("utf-8")


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(parts)
