"""The report's section on the themes that `discover` found."""

from itertools import groupby

from firth.labels.themes import Theme, Themes
from firth.report.cards import Card, Cell, Figures, Section, TableCard, Term
from firth.report.figures.themes import theme_map
from firth.runtime.printable import counted

_LEAD = (
    "firth found these themes in the documents, and named them from their own phrases. A theme's "
    "steadiness, from 0 to 1, is how well it came back when the documents were resampled."
)


def themes_section(name: str, themes: Themes) -> Section:
    listed, cards, notes = themes.listed, list[Card](), []
    documents = themes.unplaced + sum(theme.size for theme in listed)
    facts = {"Themes": f"{len(listed):,}", "Documents": f"{documents:,}"}
    facts["In no new theme" if themes.are_new else "In no theme"] = f"{themes.unplaced:,}"
    if listed and (shown := len(themes.sample.themes)):
        caption = (
            f"The dots are {counted(shown, 'document')}. Like ones stand together, and long "
            "distances mean little. Zoom in for more names."
        )
        cards.append(Figures("Map of the documents", caption, {"": theme_map(themes)}, wide=True))
    for group, members in groupby(listed, lambda theme: theme.group):
        cards.append(_table(group or "The themes", list(members), documents))
    if not listed:
        notes.append("There were no clear themes.")
    elif not listed[0].typical:
        notes.append("To see typical documents here, find the themes with --quote-documents.")
    return Section("New themes" if themes.are_new else "Themes", name, _LEAD, facts, cards, notes)


def _table(title: str, themes: list[Theme], documents: int) -> TableCard:
    rows: list[list[Cell]] = [
        [
            Term(each.name, ", ".join(each.words) + "".join(f". “{t}”" for t in each.typical[:1])),
            each.size,
            f"{each.steadiness:.2f}",
        ]
        for each in themes
    ]
    share = sum(each.size for each in themes) / documents
    caption = f"{counted(len(themes), 'theme')}, with {share:.0%} of the documents."
    return TableCard(title, caption, ["Theme and its words", "Size", "Steadiness"], rows)
