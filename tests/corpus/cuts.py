"""Files that are hard to read in parts, and a way to cut small ones."""

import json

from firth.corpus.context import ReadContext
from firth.corpus.parts import spans
from samples import zipf_lines

LINES = zipf_lines(900, 50, length=3)
ACCENTED = [*LINES[:800], *(f"{line} café crème" for line in LINES[800:])]
RECORDS = [json.dumps({"title": "T", "body": line}) for line in ACCENTED]
ROWS = [f"{n % 7},{line}," for n, line in enumerate(ACCENTED)]
HEADER = "shelf,text,tags"


def cut_small(monkeypatch, part_bytes=1500):
    """The first batch, which this process reads, is then a small share of the file too."""
    monkeypatch.setattr(spans, "FEWEST_BYTES", 2000)
    monkeypatch.setattr(spans, "PART_BYTES", part_bytes)
    monkeypatch.setattr(spans, "_MOST_ROW_LINES", 3)
    after = ReadContext.__post_init__

    def small_batches(context):
        context.batch_bytes = min(context.batch_bytes, 2000)
        after(context)

    monkeypatch.setattr(ReadContext, "__post_init__", small_batches)


def text(lines, end="\n", encoding="utf-8"):
    return end.join(lines).encode(encoding)


CUT = {
    "plain.txt": text(ACCENTED),
    "marked.txt": text(ACCENTED, "\r\n\r\n", "utf-8-sig"),
    "like a PDF.txt": text([*LINES[:20], *(f"%PDF-1.4 {line}" for line in LINES)]),
    "labels.txt": text(f"__label__x {line}" for line in LINES),
    "plain.jsonl": text(RECORDS),
    "gaps.jsonl": text([*RECORDS[:700], "", "{broken", *RECORDS[700:], "[1]"]),
    "other text.jsonl": text([*RECORDS, *['{"text": "other"}'] * 200]),
    "late tags.jsonl": text([*RECORDS, *['{"body": "x", "tags": "a;b", "id": "k"}'] * 200]),
    "new keys.jsonl": text(f'{{"text": "x", "k{n // 150}": 1}}' for n in range(900)),
    "plain.csv": text(["A report", "", HEADER, *ROWS, HEADER, ",,", *ROWS[:99]], "\r\n"),
    "late accents.csv": text([HEADER, *ROWS], encoding="cp1252"),
    "late tags.csv": text([HEADER, *ROWS, *["1,x,a|b", "2,y,N/A", "3,z,c;d"] * 200]),
    "breaks.csv": text([HEADER, *(f'1,"{line}\n2,""so"",\nmore",' for line in LINES)]),
    "strays.csv": text([HEADER, *(f'1,5" {a},\n2,"{a}\n3,b,\n4,c",' for a in LINES[:450])]),
    "long cell.csv": text([HEADER, *ROWS, '1,"', *ROWS[:400], '",', *ROWS[:99]]),
    "last cell.csv": text([HEADER, *ROWS, '1,"', *ROWS[:400], '",']),
    "left open.csv": text([HEADER, *ROWS, '1,"open,', *ROWS[:400], "1,2,3,4,5"]),
    "quotes.tsv": text(["shelf\ttext", *(f'1\t"{line}' for line in LINES)]),
}
