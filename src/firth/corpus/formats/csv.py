"""CSV and TSV, with the delimiter that makes sense of the header."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import Any, NamedTuple

from firth.corpus.columns.header import (
    HEAD_ROWS,
    Header,
    Row,
    find_header,
    refuse_header,
    table_blocks,
)
from firth.corpus.columns.records import RecordBlocks, reader_of
from firth.corpus.columns.tag_strings import describe
from firth.corpus.context import ReadContext
from firth.corpus.formats import FIELD_OPTIONS, FileFormat, Head
from firth.corpus.lines import decoded, head_lines, line_blocks
from firth.corpus.options import ReadOptions

# The parser takes four bytes for each character of a cell.
_MAX_CELL_LENGTH = 2**27
_MAX_ROW_LINES = 10**6
_ENCLOSED = re.compile("(?:^|\0)'[^']*+'(?:\0|$|')")  # in cells that are joined by NUL
_OPTIONS = (*FIELD_OPTIONS, "quote")


def _own_parser() -> Any:
    """A second instance of the module behind `csv`, since its limit on cells is a global one."""
    spec: Any = find_spec("_csv")
    module: Any = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(_MAX_CELL_LENGTH)
    return module


csv = _own_parser()


class Dialect(NamedTuple):
    """A file's first rows and its header, if it has one, as one delimiter cuts them."""

    delimiter: str
    quote: str
    rows: list[Row]
    header: Header | None

    def rank(self) -> tuple[int, bool, bool, int]:
        """More known names are better, then rows of one width, quotes that fit, more columns."""
        widths = sorted(len(row) for row in self.rows if row) or [0]
        if self.header and self.header.is_written:
            return self.header.known, len(self.header.names) > 1, False, len(self.header.names)
        width = widths[len(widths) // 4]
        is_even = 1 < width == widths[3 * len(widths) // 4]
        return 0 if self.header else -1, is_even, self.quote == "'", width

    def uneven_rows(self) -> int:
        rows = [row for row in self.rows[self.header.skip if self.header else 0 : -1] if row]
        return sum(len(row) != len(self.header.names if self.header else rows[0]) for row in rows)


def best_dialect(lines: list[str], options: ReadOptions, preferred: str = ",") -> Dialect:
    def quoted(delimiter: str, quote: str) -> Dialect:
        rows = list(islice(_reader(lines, delimiter, quote), HEAD_ROWS))
        return Dialect(delimiter, quote, rows, find_header(rows, options))

    def dialect(delimiter: str) -> Dialect:
        usual = quoted(delimiter, options.quote or '"')
        if options.quote or not any(cell.startswith("'") for row in usual.rows for cell in row):
            return usual
        single = quoted(delimiter, "'")
        enclosed = sum(bool(_ENCLOSED.search("\0".join(row))) for row in usual.rows)
        fits_better = usual.uneven_rows() or 4 * enclosed > len(usual.rows)
        return single if fits_better and not single.uneven_rows() else usual

    return max(map(dialect, options.delimiter or preferred + ",;\t|"), key=Dialect.rank)


def _sniff(head: Head) -> str | None:
    if head.named:
        return None
    delimiter, _, _, header = best_dialect(head.lines, head.options)
    is_table = header and header.known > 1 and (header.skip == 1 or head.suffix != ".txt")
    if is_table or head.options.delimiter or (header and head.options.text_field):
        return "tsv" if delimiter == "\t" else "csv"
    return None


def _blocks(context: ReadContext, preferred: str) -> RecordBlocks:
    lines = head_lines(context)
    if not any(map(str.strip, lines)):
        return
    delimiter, quote, head, header = best_dialect(lines, context.options, preferred)
    context.detected.delimiter = describe(delimiter)
    if header is None:
        refuse_header(context, head)
    # What stands above the data is skipped by lines, since a title's quotes need not match.
    reader = _reader(lines, delimiter, quote)
    list(islice(reader, header.skip))
    context.layout.delimiter, context.layout.header_end = (
        delimiter,
        reader.line_num * header.is_written,
    )
    context.layout.quote = quote
    rows = _RowReader(context, delimiter, len(header.names), skip_lines=reader.line_num)
    yield from table_blocks(context, header, head, rows)


def _reader(lines: Iterable[str], delimiter: str, quote: str, *, strict: bool = False) -> Any:
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    quoting = {"quoting": csv.QUOTE_NONE} if quote == "none" else {"quotechar": quote}
    spaces = delimiter != " "
    return csv.reader(ended, delimiter=delimiter, skipinitialspace=spaces, strict=strict, **quoting)


class _RowReader:
    """A file's rows, each after the number of its first line.

    After a stray quote, the lines that it swallowed are read again, so that none is lost.
    """

    def __init__(self, context: ReadContext, delimiter: str, width: int, skip_lines: int) -> None:
        self.context, self.delimiter, self.width = context, delimiter, width
        lines = (each for first, lines in line_blocks(context) for each in enumerate(lines, first))
        self._lines = islice(lines, skip_lines, None)
        self._taken: list[tuple[int, bytes]] = []  # The lines of the row that is being parsed.
        self._again: deque[tuple[int, bytes]] = deque()
        self._reread, self._undecodable = 0, False

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        taken, quote = self._taken, self.context.layout.quote
        while True:
            try:
                for row in _reader(self._feed(), self.delimiter, quote, strict=True):
                    if len(taken) > 1 and self._are_whole_rows(taken):
                        raise csv.Error
                    if not self._undecodable or self._decodes():
                        if len(taken) > 1 or len(row) != self.width:
                            self._note_uneven(row)
                        yield taken[0][0], row
                    taken.clear()
                return
            except csv.Error as error:
                yield from self._recover(error)

    def _note_uneven(self, row: Row) -> None:
        if self.context.keep_places and not self.context.keep_records and any(row):
            self.context.layout.uneven_rows[self._taken[0][0]] = len(self._taken), len(row)

    def _feed(self) -> Iterator[str]:
        while line := self._again.popleft() if self._again else next(self._lines, None):
            self._taken.append(line)
            if len(self._taken) > _MAX_ROW_LINES:
                raise csv.Error("over the limit")
            try:
                yield line[1].decode()
            except UnicodeDecodeError:
                self._undecodable = True
                yield line[1].decode(errors="replace")

    def _decodes(self) -> bool:
        self._undecodable = False
        return all(decoded(self.context, *line) is not None for line in self._taken)

    def _are_whole_rows(self, lines: list[tuple[int, bytes]]) -> bool:
        """Many programs write TSV with no quoting, where a quote is just a character."""
        widths = (line.count(b"\t") + 1 for _, line in lines)
        return self.delimiter == "\t" and all(1 < width == self.width for width in widths)

    def _recover(self, error: Exception) -> Iterator[tuple[int, Row]]:
        (number, line), *swallowed = self._taken
        self._reread += len(swallowed)
        if self._reread > 10 * self._taken[-1][0] + 10_000:
            raise self.context.error(number, "too many quotes are left open. Mend the quoting.")
        self._again.extendleft(reversed(swallowed))
        self._taken.clear()
        if "limit" in str(error):
            limit = f"{_MAX_CELL_LENGTH:,} characters or {_MAX_ROW_LINES:,} lines"
            fix = "Look for a quote that is left open"
            self.context.bad_row(number, f"it is over the limit of {limit}", fix=fix)
        elif not self._are_whole_rows([(number, line)]):
            reason = "a quote is left open, or text follows a closing one"
            self.context.bad_row(
                number, reason, fix='Write a quote inside a cell as "", check --quote'
            )
        elif (text := decoded(self.context, number, line)) is not None:
            yield number, text.split("\t")


_read_csv, _read_tsv = (reader_of(partial(_blocks, preferred=sign)) for sign in ",\t")
FORMATS = {
    "csv": FileFormat(_read_csv, (".csv",), _sniff, options=_OPTIONS),
    "tsv": FileFormat(_read_tsv, (".tsv", ".tab"), trust_suffix=False, options=_OPTIONS),
}
