"""What a corpus holds, and how its files were understood."""

import unicodedata
from collections import Counter
from dataclasses import asdict
from typing import Any

import polars as pl

from firth.corpus import Corpus
from firth.corpus.checks.copies import CopyFinder
from firth.corpus.checks.misreading import CorpusTotals
from firth.corpus.corpus import latest_pass, no_documents, skipped_rows
from firth.errors import warn
from firth.features.tag_candidates import described_columns, no_tags
from firth.runtime.parallel import Pool
from firth.text.tokenizer import Tokenizer, tokenize

_TOP_TAGS = 10
_SAMPLE_LENGTH = 300


def summarize(
    corpus: Corpus, tokenizer: Tokenizer | None = None, threads: int | None = None
) -> dict[str, Any]:
    """Count documents, tokens (titles' too), distinct words, tags and copies, as JSON values."""
    tokenizer = tokenizer or Tokenizer()
    totals, finder, tokens = CorpusTotals(), CopyFinder(), 0
    words: set[str] = set()
    sample = None
    with Pool(threads) as pool:
        for batch, tokenized in pool.map(
            lambda batch: (batch, [tokenize(tokenizer, batch[name]) for name in ("title", "text")]),
            corpus.batches(),
        ):
            sample = sample or _sample(batch)
            totals.add(batch)
            finder.add(batch)
            for part in tokenized:
                tokens += len(part.ids)
                words.update(part.words)
    contexts, documents, tags = latest_pass(corpus), totals.documents, totals.tags
    skipped = skipped_rows(corpus)
    if not documents:
        raise no_documents(corpus)
    _note_lookalikes(tags)
    for warning in totals.warnings(copies := finder.found()):
        warn(f"{corpus.name}: {warning}")
    columns, candidates = described_columns(corpus)
    if not tags:
        [advice] = no_tags(corpus, f"{corpus.name}: no tags were found.", candidates).args
        if "Try: " in advice:
            warn(advice)
    return {
        "documents": documents,
        "tokens": tokens,
        "tags": len(tags),
        "words": len(words),
        "untagged": documents - totals.tagged,
        "copies": copies.exact,
        "near_copies": copies.near,
        "top_tags": dict(sorted(tags.items(), key=lambda item: (-item[1], item[0]))[:_TOP_TAGS]),
        "skipped": sum(skipped.values()),
        "skipped_reasons": dict(skipped),
        "sample": sample,
        "columns": list(map(asdict, columns)),
        "tag_candidates": [each.name for each in candidates],
        "inputs": [{"name": context.name, **asdict(context.detected)} for context in contexts],
    }


def _note_lookalikes(tags: Counter[str]) -> None:
    spellings: dict[str, list[str]] = {}
    for tag in sorted(tags):
        plain = unicodedata.normalize("NFKC", tag).casefold().rstrip(".,;")
        spellings.setdefault(plain, []).append(tag)
    if alike := [same for same in spellings.values() if len(same) > 1]:
        examples = "; ".join(" and ".join(map(repr, same)) for same in alike[:3])
        warn(f"Some tags look alike, but count as different ones, such as {examples}.")


def _sample(batch: pl.DataFrame) -> dict[str, Any]:
    start = pl.col("title", "text").str.slice(0, _SAMPLE_LENGTH)
    return batch.head(1).select("id", start, "tags").row(0, named=True)
