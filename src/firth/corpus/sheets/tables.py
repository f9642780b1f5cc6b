"""Which cells of a sheet make up a table, and which are its totals, notes and neighbours."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import polars as pl

from firth.corpus.columns.profile import prose_words
from firth.corpus.sheets.area import LAST_COLUMN, Area
from firth.corpus.sheets.cells import Grid
from firth.corpus.sheets.package import Table

ROW, COLUMN = pl.col("row"), pl.col("column")

# Not tuned. More empty columns than a screen shows are no spacer within a table.
_WIDEST_GAP = 20
# Not tuned. The rows that show what a table's columns hold.
_FEWEST_ROWS, _MOST_ROWS = 5, 200
_CELLS_AT_ONCE = 50_000
_SUMS_UP = (
    r"^(?:SUBTOTAL|SUM|COUNTA?|AVERAGE)\((?:\d+, ?)?\$?[A-Z]+\$?(?<top>\d+):\$?[A-Z]+\$?\d+\)"
)


class Region(NamedTuple):
    """Cells that may be a table, with any title above it."""

    cells: pl.DataFrame
    table: Table | None = None


def regions_of(grid: Grid, tables: Sequence[Table]) -> list[Region]:
    """Each declared table, the columns of the filter, and whatever else the sheet holds."""
    found, rest = [], grid.cells.sort("row", maintain_order=True)
    own = [rest.filter(_inside(table.area)) for table in tables]
    for table in tables:
        rest = rest.remove(_inside(table.area))
    for table, cells in zip(tables, own, strict=True):
        area = _true_area(table, cells, rest)
        cells = pl.concat([cells, rest.filter(_inside(area))]).sort("row", maintain_order=True)
        found.append(Region(cells.filter(area.bottom - table.totals >= ROW), table))
        rest = rest.remove(_inside(area))
    if grid.filter and not any(table.area.overlaps(grid.filter) for table in tables):
        area = _grown(grid.filter, _columns(rest.filter(grid.filter.top <= ROW)))
        columns, top = COLUMN.is_between(area.left, area.right), area.top
        above = set(rest.filter(columns, top > ROW)["row"])
        while top - 1 in above:  # A header may have several rows.
            top -= 1
        found.append(Region(rest.filter(columns, top <= ROW)))
        rest = rest.remove(columns, top <= ROW)
    if len(rest):
        counts = rest.group_by("column").len().sort("column")
        cluster = (COLUMN.diff().fill_null(0) > _WIDEST_GAP).cum_sum()
        size = pl.col("len").sum().over(cluster)
        found.append(Region(rest.filter(COLUMN.is_in(_columns(counts.filter(size == size.max()))))))
    return [region for region in found if len(region.cells)]


def _true_area(table: Table, cells: pl.DataFrame, rest: pl.DataFrame) -> Area:
    """A program that adds to a table may leave its range as it was.

    So it takes in named columns right beside it, and rows right below it that go on with its text.
    """
    area = table.area
    beside = rest.filter(ROW.is_between(area.top, area.bottom)).group_by("column")
    named = beside.agg(is_named=(ROW.min() == area.top) & (pl.len() > 1)).filter("is_named")
    area = _grown(area, set(named["column"]))
    below = rest.filter(area.bottom < ROW, COLUMN.is_between(area.left, area.right))
    below = below.filter(area.bottom + ROW.rank("dense") == ROW)
    if table.totals or len(below) < 2:
        return area
    words = words_by_column(pl.concat([cells, below]))
    text = max(words, key=words.__getitem__, default=0)
    return area._replace(bottom=below["row"][-1]) if words_by_column(below).get(text) else area


def without_extras(body: pl.DataFrame, header: pl.DataFrame) -> pl.DataFrame:
    """Leave out the totals and the further tables below one that is not declared."""
    body = body.remove(ROW.is_in(_other_tables(body, header)))
    # A running total has the same kind of formula in the rows above.
    sums = body.filter(pl.col("formula").is_not_null()).filter(
        pl.col("formula").str.extract(_SUMS_UP).cast(pl.Int64, strict=False) < ROW
    )
    last = body["row"].max()
    return body.remove(last == ROW) if last in sums.filter(COLUMN.is_unique())["row"] else body


def _other_tables(body: pl.DataFrame, header: pl.DataFrame) -> list[int]:
    """The rows of those blocks, between empty rows, that are not like the first.

    Such a block has a header of its own, or else it has other types of cell and no running text.
    """
    body = body.filter(pl.col("text") != "")
    body = body.with_columns(block=(ROW.diff().fill_null(0) > 1).cum_sum())
    first, later = body.filter(block=0), body.remove(block=0)
    if later.is_empty() or first["row"].n_unique() < _FEWEST_ROWS:
        return []
    words = words_by_column(first)
    if not words[text := max(words, key=words.__getitem__)]:
        return []
    usual = first.group_by("column").agg(numbers=pl.col("is_number").mean())
    usual = usual.join(header.select("column", name="text"), on="column", how="left")
    heading = set(header["style"]) - set(first["style"].unique())
    is_new = pl.col("text").ne_missing(pl.col("name"))  # A header may be repeated.
    is_odd = is_new & (pl.col("numbers") == (~pl.col("is_number")).cast(pl.Float64))
    cells = later.join(usual, on="column", how="left").group_by("block", "row")
    rows = cells.agg(
        width=pl.len(),
        is_odd=is_odd.any(),
        has_names=(pl.len() > 1) & ~pl.col("is_number").any() & is_new.any(),
        is_styled=pl.col("style").is_in(heading).all(),
        text=pl.col("text").filter(COLUMN.eq(text)).first(),
    )
    has_names, width = pl.col("has_names"), pl.col("width")
    blocks = rows.sort("row").group_by("block").agg(
        "row",
        pl.col("text").drop_nulls().head(_MOST_ROWS),
        has_header=(has_names & pl.col("is_styled")).first() & (width.first() == width.max()),
        is_odd=(pl.col("is_odd").mean() > 0.5) | (has_names & pl.col("is_odd")).first(),
    )  # fmt: skip
    odd = blocks.filter(pl.col("has_header") | pl.col("is_odd")).iter_rows()
    other = (own for _, own, texts, has_header, _ in odd if has_header or not prose_words(texts))
    return list(chain.from_iterable(other))


def words_by_column(cells: pl.DataFrame) -> dict[int, float]:
    """About how many words of running text each column holds."""
    filled = cells.filter(pl.col("text") != "").group_by("column", maintain_order=True)
    columns = filled.agg(pl.len(), pl.col("text").head(_MOST_ROWS)).iter_rows()
    return {column: prose_words(texts) * count / len(texts) for column, count, texts in columns}


def with_merged_cells(body: pl.DataFrame, merged: Sequence[Area]) -> pl.DataFrame:
    """A cell that is merged over several rows stands in each of them that holds anything else."""
    tall = [(area.top, area.left, area.bottom) for area in merged if area.bottom > area.top]
    if not tall:
        return body
    areas = pl.DataFrame(tall, dict.fromkeys(["row", "column", "bottom"], pl.Int32), orient="row")
    # In a sound file they don't overlap. In another, they could add up to any number of cells.
    next_top = (ROW.shift(-1).over("column") - 1).fill_null(pl.col("bottom"))
    areas = areas.sort("row").with_columns(pl.min_horizontal("bottom", next_top))
    tops, rows = body.join(areas, on=["row", "column"]), body["row"].unique().sort()
    ends = (rows.search_sorted(tops[name], "right") for name in ("row", "bottom"))
    copies = tops.with_columns(row=pl.int_ranges(*ends)).explode("row").drop_nulls("row")
    copies = copies.with_columns(row=rows.gather(copies["row"])).select(body.columns)
    uncovered = body.join(copies, on=["row", "column"], how="anti")
    return pl.concat([uncovered, copies]).sort("row", maintain_order=True)


def rows_of(cells: pl.DataFrame, width: int) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, after its number. It starts at column A, as the sheet does."""
    rows = cells.select(ROW.rle()).unnest("row")
    done = 0
    for part in rows.iter_slices(_CELLS_AT_ONCE // width + 1):
        own = cells[done : (done := done + int(part["len"].sum()))]
        at = own.select(ROW.rle_id() * width + COLUMN - 1).to_series()
        flat = pl.repeat("", len(part) * width, eager=True).scatter(at, own["text"]).to_list()
        for number, place in enumerate(part["value"].to_list()):
            yield place, flat[number * width : (number + 1) * width]


def sorted_together(cells: pl.DataFrame, grid: Grid, table: Table | None, used: int) -> Area:
    """What a spreadsheet takes for the table that holds the column `used`.

    `cells` are those from its header down. Without a filter, it ends at an empty column.
    """
    top, bottom, columns = cells["row"][0], cells["row"][-1], _columns(cells)
    area = Area(top, min(columns), bottom, max(columns))
    if table:
        own = table.area
        return own._replace(bottom=max(bottom, own.bottom), right=max(area.right, own.right))
    for each in grid.merged:
        if each.overlaps(area):
            columns.update(range(each.left, min(each.right, LAST_COLUMN) + 1))
    last = area.right if grid.filter and grid.filter.overlaps(area) else max(used, area.left)
    return area._replace(right=_grown(area._replace(right=last), columns).right)


def _grown(area: Area, filled: Collection[int]) -> Area:
    """Widened as far as the next empty column on each side."""
    left, right = area.left, area.right
    while left - 1 in filled:
        left -= 1
    while right + 1 in filled:
        right += 1
    return area._replace(left=left, right=right)


def _inside(area: Area) -> pl.Expr:
    return ROW.is_between(area.top, area.bottom) & COLUMN.is_between(area.left, area.right)


def _columns(cells: pl.DataFrame) -> set[int]:
    return set(cells["column"].unique())
