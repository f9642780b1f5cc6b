"""Several groups' documents as one stream of words, in which copies and boilerplate count once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from firth.arrays.dense import Longs
from firth.arrays.ragged import runs_of, starts_of
from firth.corpus.checks.repeats import originals_of, without_boilerplate
from firth.counts.tokens.kernels import END, Ids, tally
from firth.counts.tokens.phrases import with_phrases
from firth.counts.tokens.stream import TokenStream, require_words
from firth.runtime.parallel import Pool
from firth.runtime.printable import counted
from firth.runtime.progress import progress
from firth.runtime.resources import Resources
from firth.text import Lexicon, Tokenizer, Vocabulary
from firth.text.lookup import PHRASE_JOINER
from firth.text.tokenizer import tokenize_plain, without_markup
from firth.vectors.comparison.options import RAREST, StudyOptions

# A few dozen uses make a finding, so rarer passages go than for themes. Set by hand.
_BOILERPLATE_SHARE = 0.001
_BYTES_AT_ONCE = 1_500_000


class Texts(NamedTuple):
    """The groups stand one after another."""

    stream: TokenStream
    documents: pl.DataFrame
    """The id and the text of each of the stream's, without markup."""
    firsts: Longs
    """Each group's first document, and where the last group ends."""
    tokens: Longs
    """Each group's, the rare words too."""
    notes: list[str]
    """What was left out."""


def read_groups(
    name: str,
    groups: Sequence[pl.DataFrame],
    phrases: Sequence[list[str]],
    options: StudyOptions,
    resources: Resources,
) -> Texts:
    """Each of the `phrases` becomes one word."""
    tokenizer, pool = options.tokenizer or Tokenizer(), resources.pool
    groups = [
        each.with_columns(without_markup(tokenizer, each[part]) for part in ("title", "text"))
        for each in groups
    ]
    groups = [each.with_columns(kept="text") for each in groups]
    groups, notes = (groups, []) if options.keep_repeats else _without_repeats(groups, pool)
    # A title runs on into its text, as it does in counts.
    title = pl.when(pl.col("title") != "").then(pl.col("title") + "\n\n").otherwise(pl.lit(""))
    documents = pl.concat(groups).select(
        "id", text=title + pl.col("text"), kept=title + pl.col("kept")
    )
    stream, lengths = _stream_of(name, documents.drop_in_place("kept"), tokenizer, resources)
    for phrase in sorted(phrases, key=len, reverse=True):
        stream = _with_phrase(stream, phrase)
    min_count = min(options.min_count, RAREST)
    stream = with_phrases(stream, min_count, None) if options.phrases else stream
    firsts = starts_of([each.height for each in groups])
    tokens = np.diff(starts_of(lengths)[firsts])
    return Texts(stream.limited(min_count), documents, firsts, tokens, notes)


def _without_repeats(
    groups: list[pl.DataFrame], pool: Pool
) -> tuple[list[pl.DataFrame], list[str]]:
    """A document counts once in each group that has it."""
    bodies = without_boilerplate([each["text"] for each in groups], pool, _BOILERPLATE_SHARE)
    cleaned = [each.with_columns(kept=body) for each, body in zip(groups, bodies, strict=True)]
    kept = pool.run(
        lambda each: each[np.unique(originals_of(each.with_columns(text="kept")))], cleaned
    )
    copies = sum(map(len, groups)) - sum(map(len, kept))
    cut = sum(int((each["kept"] != each["text"]).sum()) for each in kept)
    gone = [f"{counted(copies, 'document')} copied from others in the same group"] * bool(copies)
    gone += [f"the boilerplate of {counted(cut, 'document')}"] * bool(cut)
    # What is left of a form letter, such as its title, then falls into few blocks.
    lost = pl.col("text").str.len_bytes() - pl.col("kept").str.len_bytes()
    kept = [each.sort(lost, maintain_order=True) for each in kept]
    return kept, [f"The counts leave out {', and '.join(gone)}."] * bool(gone)


def _stream_of(
    name: str, texts: pl.Series, tokenizer: Tokenizer, resources: Resources
) -> tuple[TokenStream, Longs]:
    """And each text's length. One with no words is closed by END too, and so keeps its number."""
    lexicon, blocks, lengths = Lexicon(), [], []
    runs = runs_of(texts.str.len_bytes().to_numpy(), _BYTES_AT_ONCE)
    file, parts = resources.workspace.spill_file(0.1), (texts[run] for run in runs)
    with progress("Splitting", len(texts), "documents") as advance:
        for tokens in resources.pool.map(lambda part: tokenize_plain(tokenizer, part), parts):
            ids = lexicon.add(tokens.words)[tokens.ids]
            blocks.append(np.insert(ids, tokens.offsets[1:], END))
            lengths.append(tokens.ragged.lengths)
            advance(len(tokens))
    vocabulary = Vocabulary(lexicon.words, np.zeros(len(lexicon), np.int64))
    for block in blocks:
        tally(block, vocabulary.counts)
    total = require_words(name, vocabulary.counts)
    stream = TokenStream(name, vocabulary, list(map(file.keep, blocks)), total, resources.workspace)
    return stream, np.concatenate(lengths)


def _with_phrase(stream: TokenStream, phrase: list[str]) -> TokenStream:
    lexicon, parts = Lexicon(), stream.vocabulary.ids(phrase)
    if len(phrase) < 2 or parts.min() < 0:
        return stream
    joined = lexicon.add([*stream.vocabulary.words, PHRASE_JOINER.join(phrase)])[-1]

    def rewrite(block: Ids, _: int) -> Ids:
        firsts = np.flatnonzero(block == parts[0])
        for step, part in enumerate(parts[1:], 1):
            firsts = firsts[block[firsts + step] == part]
        firsts = firsts[np.diff(firsts, prepend=-len(parts)) >= len(parts)]
        block = block.copy()
        block[firsts] = joined
        return np.delete(block, (firsts[:, None] + np.arange(1, len(parts))).ravel())

    return stream.rewritten(lexicon.words, rewrite)
