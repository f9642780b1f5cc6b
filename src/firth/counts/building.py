"""From documents to counts, in a spool or straight into the folder that will hold them."""

import json
import shutil
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from firth import storage
from firth.corpus import Corpus, read
from firth.counts import stored
from firth.counts.counts import Counts, Part
from firth.counts.settings import CountSettings, WordList
from firth.counts.shard import Shard, row_ranges
from firth.counts.stream import TokenStream
from firth.counts.windows import KeptShard, count_windows, likely_cells
from firth.counts.word_lists import fixed_words
from firth.errors import FirthError, warn
from firth.parallel import thread_count
from firth.storage.atomic import PathLike
from firth.storage.workspace import Workspace, check_disk
from firth.text import Vocabulary

_MEMORY_SHARE = 0.25
_BYTES_PER_CELL = 12


def build(
    documents: Any,
    settings: CountSettings,
    vocab: WordList | Counts | None,
    threads: int | None,
    workspace: Workspace,
    output: PathLike | None,
) -> Counts:
    threads, corpus = thread_count(threads), read(documents)
    if output is not None:
        storage.check_output(output, corpus.paths, holds=stored.HOLDS)
    stream = token_stream(corpus, settings, vocab, threads, workspace)
    if settings.subsample:
        stream = stream.subsampled(settings.subsample, settings.seed)
    if output is not None:
        return _counted_into(output, stream, settings, threads)
    shards = count_windows(stream, *settings.windowing, threads)
    return spooled(stream.vocabulary, settings, stream.tokens, shards, workspace)


def token_stream(
    corpus: Corpus,
    settings: CountSettings,
    vocab: WordList | Counts | None,
    threads: int | None,
    workspace: Workspace,
) -> TokenStream:
    """The corpus as ids of its vocabulary, with phrases joined and not yet subsampled."""
    words = None if vocab is None else fixed_words(vocab, settings.tokenizer)
    stream = TokenStream.read(corpus, settings.tokenizer, threads, workspace)
    if settings.phrases:
        from firth.counts.phrases import with_phrases

        stream = with_phrases(stream, settings.min_count, words)
    return stream.limited(settings.min_count, words)


def spooled(
    vocabulary: Vocabulary,
    settings: CountSettings,
    tokens: int,
    shards: Iterable[Shard],
    workspace: Workspace,
) -> Counts:
    spool, parts, pairs = workspace.spool(_MEMORY_SHARE), [], 0
    for shard in shards:
        parts.append(Part(shard.stop, KeptShard.of(shard, spool).get))
        pairs += shard.pairs
    return Counts(vocabulary, settings, tokens, pairs, parts)


def _counted_into(
    output: PathLike, stream: TokenStream, settings: CountSettings, threads: int
) -> Counts:
    """Shards gather in a hidden folder beside the output, which only a kill leaves behind."""
    target = storage.check_output(output, holds=stored.HOLDS)
    prefix = f".{target.name[:40]}.{zlib.crc32(bytes(target)):08x}.counting-"
    work = target.with_name(f"{prefix}{_fingerprint(stream, settings):08x}")
    window, weighting = settings.windowing
    ranges = row_ranges(stream.vocabulary.counts, window)
    try:
        work.mkdir(parents=True, exist_ok=True)
        entries = {first: stored.finished_shard(work, first) for first, _ in ranges}
        left = [rows for rows in ranges if entries[rows[0]] is None]
        if len(left) < len(ranges):
            warn(f"Going on from {len(ranges) - len(left)} of {len(ranges)} finished shards.")
        size = _BYTES_PER_CELL * likely_cells(stream.vocabulary.counts, window, left)
        check_disk(work.parent, size, "The counts", "choose another output")
        for shard in count_windows(stream, window, weighting, threads, left):
            entries[shard.first] = stored.save_shard(work, shard)
        whole = [entry for entry in entries.values() if entry]
        with storage.atomic_folder(output, stored.HOLDS) as folder:
            stored.save_manifest(folder, stream.vocabulary, settings, stream.tokens, whole)
            for first in entries:
                stored.shard_file(work, first).rename(stored.shard_file(folder, first))
    except FirthError as error:
        raise FirthError(str(error).replace(str(work), str(output))) from error
    finally:
        _remove(target.parent, prefix)
    return stored.load(output)


def _fingerprint(stream: TokenStream, settings: CountSettings) -> int:
    """Shards are reused only for the same tokens and settings."""
    checksum = zlib.crc32(json.dumps([settings.to_json(), len(stream.vocabulary)]).encode())
    for block in stream:
        checksum = zlib.crc32(block.data, checksum)
    return checksum


def _remove(folder: Path, prefix: str) -> None:
    for entry in folder.glob(".*.counting-*"):
        if entry.name.startswith(prefix):
            shutil.rmtree(entry, ignore_errors=True)
