"""The report's section on words over the years, or over other groups."""

from firth.report.cards import Card, Cell, Figures, Quote, Section, TableCard, Term
from firth.report.figures.trends import MOST_GROUPS, drawn_groups, word_trend
from firth.text.concordance import Line
from firth.vectors import Change, Trend, TrendPoint
from firth.vectors.comparison.trends.results import HEADINGS, folded, rate

_NEIGHBOURS = 5
_FIGURE = (
    "How common the word is, with a 95% interval. Under that, where it is frequent enough: how far "
    "the words round it are from those in all other groups. A blue bar is beyond chance. Several "
    "periods together may show a change that none shows alone. Point at or tap a group for its "
    "nearest words."
)
_CHANGE = "Where it differs most: its count, its nearest words, and sentences with their ids."
_GROUPS = (
    "Under each figure is its 95% interval, and under the nearest words that of each one's "
    "cosine. Where those overlap, the order is not sure."
)


def trend_section(name: str, trend: Trend) -> Section:
    cards: list[Card] = []
    if trend.is_asked:
        for word in trend.words:
            cards.append(Figures(word, _FIGURE, {"": word_trend(trend, word)}, wide=True))
            changes = [each for each in trend.changes if each.word == word]
            cards += [_changes(f"How {word} differs", changes)] if changes else []
            cards.append(_groups(trend, word))
    for kind, heading in HEADINGS.items():
        if not trend.is_asked and (
            changes := [each for each in trend.changes if each.kind == kind]
        ):
            views = {each.word: word_trend(trend, each.word) for each in changes}
            cards.append(Figures(heading, _FIGURE, views, choice="Word", wide=True))
            cards.append(_changes(f"{heading}: the sentences", changes))
    lead = (
        f"The documents are grouped by {trend.field}. One set of vectors is learned from them all, "
        "and each group's use of a word is placed among those."
    )
    facts = {"Groups": f"{len(trend.tokens):,}", "Tokens": f"{sum(trend.tokens.values()):,}"}
    drawn = drawn_groups(trend)
    thin = f"The figures go from {drawn[0]} to {drawn[-1]}, as there is little text outside that."
    notes = [*trend.notes, *[thin] * (len(drawn) < len(trend.tokens))]
    if len(drawn) > MOST_GROUPS and not trend.is_ordered:
        notes.append(f"A figure has the {MOST_GROUPS} groups in which its word stands out most.")
    return Section("Trend", name, lead, facts, cards, notes, verdict=" ".join(trend.verdicts))


def _changes(title: str, changes: list[Change]) -> TableCard:
    rows: list[list[Cell]] = []
    for change in changes:
        for side in (0, 1):
            name: Cell = "" if side else Term(change.word, change.kind)
            share = _unbroken(f"{rate(change.per_million[side])} per million")
            count = Term(f"{change.counts[side]:,}", share)
            near = ", ".join(change.neighbours[side][:_NEIGHBOURS])
            first = next(iter(change.sentences[side]), None)
            rows.append([name, _unbroken(change.sides[side]), count, near, _quoted(first)])
    headers = ["Word", "In", "Count", "Nearest words", "A sentence"]
    return TableCard(title, _CHANGE, headers, rows, wide=True, prose=True)


def _groups(trend: Trend, word: str) -> TableCard:
    def row(name: str, point: TrendPoint | None) -> list[Cell]:
        if point is None:
            return [_unbroken(name), 0, "", "", ""]
        share = Term(rate(point.per_million), _unbroken(f"{rate(point.low)} to {rate(point.high)}"))
        shown = point.neighbours[:_NEIGHBOURS]
        cosines = ", ".join(_unbroken(f"{each.low:.2f} to {each.high:.2f}") for each in shown)
        near = Term(", ".join(each.word for each in shown), cosines)
        return [name, point.count, share, near, _quoted(point.sentence)]

    headers = [trend.field, "Count", "Per million", "Nearest words", "A typical sentence"]
    rows = [row(*each) for each in folded(trend, word)]
    return TableCard(f"{word} in each group", _GROUPS, headers, rows, wide=True, prose=True)


def _quoted(line: Line | None) -> Cell:
    return "" if line is None else Quote(line.sentence, line.start, line.end, line.id)


def _unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")
