"""CSV and TSV, with the delimiter that makes sense of the header."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from firth.corpus.header import (
    HEAD_ROWS,
    Header,
    Row,
    find_header,
    refuse_header,
    skip_above,
    table_records,
)
from firth.corpus.limits import MAX_CELL_LENGTH, MAX_ROW_LINES
from firth.corpus.lines import decoded, head_lines, line_blocks
from firth.corpus.memory import in_blocks
from firth.corpus.options import ReadOptions
from firth.corpus.records import Block
from firth.corpus.source import Source
from firth.corpus.tag_strings import describe

DELIMITERS = ",;\t|"


def delimited_blocks(source: Source) -> Iterator[Block]:
    lines = head_lines(source)
    if not any(map(str.strip, lines)):
        return
    delimiter, header = best_layout(lines, source.options, tabs=source.findings.format == "tsv")
    source.findings.delimiter = describe(delimiter)
    head = _head_rows(lines, delimiter)
    if header is None:
        refuse_header(source, head)
    skip_above(source, header, head)
    rows = _Rows(source, delimiter, len(header.names))
    # Titles are skipped by lines, since their quotes need not match.
    reader = _lenient(lines, delimiter)
    deque(islice(reader, header.skip), maxlen=0)
    deque(islice(rows.lines, reader.line_num), maxlen=0)
    yield from in_blocks(table_records(source, header, rows))


def best_layout(lines: list[str], options: ReadOptions, *, tabs: bool) -> tuple[str, Header | None]:
    def rank(delimiter: str) -> tuple[int, int, int]:
        rows = _head_rows(lines, delimiter)
        header = find_header(rows, options)
        widths = sorted(len(row) for row in rows if row) or [0]
        if header is None:
            return 0, 0, widths[len(widths) // 4]
        return 1, header.known, len(header.names) if header.skip else widths[len(widths) // 4]

    choices = options.delimiter or ("\t" if tabs else "") + DELIMITERS
    delimiter = max(choices, key=rank)
    return delimiter, find_header(_head_rows(lines, delimiter), options)


def _lenient(lines: Iterable[str], delimiter: str) -> Any:
    csv.field_size_limit(max(MAX_CELL_LENGTH, csv.field_size_limit()))
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    return csv.reader(ended, delimiter=delimiter, skipinitialspace=delimiter != " ")


def _head_rows(lines: list[str], delimiter: str) -> list[Row]:
    return list(islice(_lenient(lines, delimiter), HEAD_ROWS))


class _Rows:
    """A file's rows, each after the number of its first line.

    After a stray quote, the lines that it swallowed are read again, so that none is lost.
    """

    def __init__(self, source: Source, delimiter: str, width: int) -> None:
        self.source, self.delimiter, self.width = source, delimiter, width
        self.lines = (
            numbered for first, lines in line_blocks(source) for numbered in enumerate(lines, first)
        )
        self._taken: list[tuple[int, bytes]] = []
        self._again: deque[tuple[int, bytes]] = deque()
        self._reread = 0
        self._undecodable = False

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        while True:
            reader = csv.reader(
                self._feed(),
                delimiter=self.delimiter,
                skipinitialspace=self.delimiter != " ",
                strict=True,
            )
            try:
                for row in reader:
                    if len(self._taken) > 1 and self._are_whole_rows(self._taken):
                        raise csv.Error
                    number = self._taken[0][0]
                    if all(decoded(self.source, *line) is not None for line in self._suspect()):
                        yield number, row
                    self._taken.clear()
                return
            except csv.Error as error:
                yield from self._recover(error)

    def _feed(self) -> Iterator[str]:
        self._undecodable = False
        while line := self._again.popleft() if self._again else next(self.lines, None):
            self._taken.append(line)
            if len(self._taken) > MAX_ROW_LINES:
                raise csv.Error("over the limit")
            try:
                yield line[1].decode().replace("\r", " ") + "\n"
            except UnicodeDecodeError:
                self._undecodable = True
                yield line[1].decode(errors="replace").replace("\r", " ") + "\n"

    def _suspect(self) -> list[tuple[int, bytes]]:
        suspect, self._undecodable = self._undecodable, False
        return self._taken if suspect else []

    def _are_whole_rows(self, lines: list[tuple[int, bytes]]) -> bool:
        """Many programs write TSV with no quoting, where a quote is just a character."""
        tabs = self.width - 1
        return (
            self.delimiter == "\t"
            and tabs > 0
            and all(line.count(b"\t") == tabs for _, line in lines)
        )

    def _recover(self, error: csv.Error) -> Iterator[tuple[int, Row]]:
        (number, line), *swallowed = self._taken
        self._reread += len(swallowed)
        if self._reread > 10 * self._taken[-1][0] + 10_000:
            raise self.source.error(number, "too many quotes are left open. Mend the quoting.")
        self._again.extendleft(reversed(swallowed))
        self._taken.clear()
        if "limit" in str(error):
            reason = (
                f"it is over the limit of {MAX_CELL_LENGTH:,} characters or {MAX_ROW_LINES:,} lines"
            )
            self.source.bad_row(number, reason, fix="Look for a quote that is left open")
        elif not self._are_whole_rows([(number, line)]):
            reason = "a quote is left open, or text follows a closing one"
            self.source.bad_row(number, reason, fix='Write a quote inside a cell as ""')
        elif (text := decoded(self.source, number, line)) is not None:
            yield number, text.split("\t")
