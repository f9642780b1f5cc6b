"""CSV and TSV, with the delimiter that makes sense of the header."""

import re
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec, module_from_spec
from itertools import chain, islice
from typing import Any, NamedTuple

from firth.corpus.columns.header import (
    HEAD_ROWS,
    Header,
    Row,
    find_header,
    table_blocks,
)
from firth.corpus.columns.records import RecordBlocks, reader_of
from firth.corpus.columns.tag_strings import describe
from firth.corpus.context import ReadContext
from firth.corpus.formats import FIELD_OPTIONS, FileFormat, Head
from firth.corpus.lines import decoded, head_lines, line_blocks, onward
from firth.corpus.options import Reading, ReadOptions

# The parser takes four bytes for each character of a cell.
_MAX_CELL_LENGTH = 2**27
_MAX_ROW_LINES, _ALL_LINES = 10**6, 2**62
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
    """A file's first rows and its header, as one delimiter cuts them."""

    delimiter: str
    quote: str
    rows: list[Row]
    header: Header

    @property
    def evenness(self) -> float:
        """The share of the rows that are as wide as most, where that is several cells."""
        rows = [row for row in self.rows[:-1] if row] or self.rows  # the last may be cut short
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0) / max(len(rows), 1)

    def rank(self) -> tuple[int, float, bool, int]:
        """More known names are better, then rows of one width, quotes that fit, more columns."""
        known, width = self.header.known, len(self.header.names)
        if known:
            return known, width > 1, False, width
        is_even = self.evenness > 0.5
        return 0, self.evenness * is_even, self.quote == "'", width * is_even

    def uneven_rows(self) -> int:
        widths = Counter(len(row) for row in self.rows[self.header.skip : -1] if row)
        return widths.total() - widths[len(self.rows[max(self.header.skip - 1, 0)])]


def best_dialect(
    lines: list[str], options: ReadOptions, preferred: str = ",", reading: Reading | None = None
) -> Dialect:
    def quoted(delimiter: str, quote: str) -> Dialect:
        rows = list(islice(_reader(lines, delimiter, quote), HEAD_ROWS))
        has_cells = any(cell.strip() for row in rows for cell in row)
        header = find_header(rows if has_cells else [["1"]], options, reading)
        return Dialect(delimiter, quote, rows, header)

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
    if head.named or not head.filled_lines:
        return None
    found = best_dialect(head.lines, head.options)
    header, is_even = found.header, found.evenness > 0.8 and len(head.filled_lines) > 3
    is_named = header.known > 1 and (header.skip == 1 or head.suffix != ".txt")
    # Sentences seldom have as many of another sign each, or as many commas under a row of names.
    has_names = header.is_written and len(found.rows[0]) == len(header.names)
    is_table = is_even and (found.delimiter != "," or has_names)
    asked = head.options.delimiter or (head.options.text_field and (header.known or is_even))
    if is_named or is_table or asked:
        return "tsv" if found.delimiter == "\t" else "csv"
    return None


def _blocks(context: ReadContext, preferred: str) -> RecordBlocks:
    if not context.span:
        lines = head_lines(context)
        if not any(map(str.strip, lines)):
            return
        _settle_dialect(context, lines, preferred)
    (delimiter, _, head, header), above = context.dialect
    rows = _RowReader(context, delimiter, len(header.names), skip_lines=above)
    yield from table_blocks(context, header, head, rows)


def _settle_dialect(context: ReadContext, lines: list[str], preferred: str) -> None:
    dialect = best_dialect(lines, context.options, preferred, context.reading)
    delimiter, quote, _, header = dialect
    context.detected.delimiter = describe(delimiter)
    # What stands above the data is skipped by lines, since a title's quotes need not match.
    reader = _reader(lines, delimiter, quote)
    above = [(reader.line_num, len(row)) for row in islice(reader, header.skip)]
    layout = context.layout
    layout.delimiter, layout.quote = delimiter, quote
    layout.header_end = reader.line_num * header.is_written
    layout.header_rows = dict(above[header.skip - header.rows :])
    context.dialect = dialect, reader.line_num


def _reader(lines: Iterable[str], delimiter: str, quote: str, *, strict: bool = False) -> Any:
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    quoting = {"quoting": csv.QUOTE_NONE} if quote == "none" else {"quotechar": quote}
    spaces = delimiter != " "
    return csv.reader(ended, delimiter=delimiter, skipinitialspace=spaces, strict=strict, **quoting)


class _RowReader:
    """A file's rows, each after the number of its first line.

    After a stray quote, the lines that it swallowed are read again, so that none is lost.
    A span's last row is read to its end, wherever that is.
    """

    def __init__(self, context: ReadContext, delimiter: str, width: int, skip_lines: int) -> None:
        self.context, self.delimiter, self.width = context, delimiter, width
        blocks, self._end = line_blocks(context), sys.maxsize
        if span := context.span:
            skip_lines = max(skip_lines + 1 - span.first_line, span.taken)
            if span.end_line:
                blocks = chain(blocks, line_blocks(onward(context, span.stop, span.end_line)))
                self._end = span.end_line
        lines = (each for first, lines in blocks for each in enumerate(lines, first))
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
            if line[0] >= self._end and not self._taken:
                self.context.overrun = line[0] - self._end
                return
            self._taken.append(line)
            if len(self._taken) > _MAX_ROW_LINES:
                raise csv.Error("over the limit")
            try:
                yield line[1].decode()
            except UnicodeDecodeError:
                self._undecodable = True
                yield line[1].decode(errors="replace")
        self.context.overrun = _ALL_LINES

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
        elif self._are_whole_rows([(number, line)]):
            if (text := decoded(self.context, number, line)) is not None:
                yield number, text.split("\t")
        elif cells := self._with_bare_quotes(line):
            yield number, cells
        else:
            reason = "a quote is left open, or text follows a closing one"
            self.context.bad_row(
                number, reason, fix='Write a quote inside a cell as "", check --quote'
            )

    def _with_bare_quotes(self, line: bytes) -> list[str]:
        """Some programs leave the quotes inside a cell single. A cell then ends at the first quote
        before a delimiter, if that gives the header's number of cells."""
        sign, quote = re.escape(self.delimiter), self.context.layout.quote
        cell = re.compile(rf"{sign}(?:{quote}(.*?){quote}(?={sign}|$)|((?!{quote})[^{sign}]*+))")
        with suppress(UnicodeDecodeError):
            text, cells, at = self.delimiter + line.decode(), list[str](), 0
            while (found := cell.match(text, at)) and len(cells) < self.width:
                cells.append(found[2] or (found[1] or "").replace(2 * quote, quote))
                at = found.end()
            if at == len(text) and len(cells) == self.width and text.count(quote) % 2 == 0:
                return cells
        return []


_read_csv, _read_tsv = (reader_of(partial(_blocks, preferred=sign)) for sign in ",\t")
FORMATS = {
    "csv": FileFormat(_read_csv, (".csv",), _sniff, cut="lines", options=_OPTIONS),
    "tsv": FileFormat(
        _read_tsv, (".tsv", ".tab"), trust_suffix=False, cut="lines", options=_OPTIONS
    ),
}
