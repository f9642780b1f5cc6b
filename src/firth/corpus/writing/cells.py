"""Added columns as the cells of a spreadsheet."""

import polars as pl

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's limits
FORMULA_START = r"^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\t\r]"
"""A spreadsheet runs a CSV cell that starts so. An apostrophe before it makes it text."""


def with_joined_lists(columns: pl.DataFrame) -> pl.DataFrame:
    return columns.with_columns(pl.selectors.by_dtype(pl.List(pl.String)).list.join("; "))


def csv_cells(columns: pl.DataFrame, delimiter: str, quote: str) -> list[str]:
    """For each row, its cells, each after a delimiter."""
    columns = with_joined_lists(columns)
    cells, quote = [], quote if len(quote) == 1 else '"'
    for name, dtype in columns.schema.items():
        cell = pl.col(name).cast(pl.String).fill_null("")
        if dtype == pl.String:
            cell = pl.when(cell.str.contains(FORMULA_START)).then("'" + cell).otherwise(cell)
        elif delimiter == ";":  # where spreadsheets write that, a comma is the decimal sign
            cell = cell.str.replace(".", ",", literal=True)
        quoted = quote + cell.str.replace_all(quote, 2 * quote, literal=True) + quote
        needs_quotes = cell.str.contains_any([delimiter, quote, "\n", "\r", ";", "\t"])
        cells += [pl.lit(delimiter), pl.when(needs_quotes).then(quoted).otherwise(cell)]
    return columns.select(pl.concat_str(cells)).to_series().to_list()
