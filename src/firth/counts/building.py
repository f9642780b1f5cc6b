"""From documents to counts, in memory or straight into the folder that will hold them."""

import glob
import json
import re
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from firth import storage
from firth.corpus import Corpus
from firth.corpus.corpus import need_of_reading
from firth.counts import stored
from firth.counts.memory import Extent, MakeRoom, room_to_count
from firth.counts.options import BuildOptions, CountOptions, WordList
from firth.counts.shard import Shard, likely_cells, row_ranges
from firth.counts.table import CountSettings, CountTable
from firth.counts.tokens.parts import Wanted
from firth.counts.tokens.phrases import with_phrases
from firth.counts.tokens.shared import read_stream
from firth.counts.tokens.stream import TokenStream
from firth.counts.tokens.word_lists import fixed_words, tokenizer_for
from firth.counts.windows import remote
from firth.counts.windows.counting import RowRange, count_windows
from firth.errors import FirthError, warn
from firth.options import PathLike
from firth.runtime.cluster import Cluster
from firth.runtime.resources import Resources
from firth.runtime.workspace import Workspace, check_disk

_BYTES_PER_CELL = 12  # a column's 4 and a sum's 8


def build(corpus: Corpus, options: BuildOptions) -> CountTable:
    settings = settings_for(options)
    if options.output is not None:
        storage.check_output(options.output, corpus.paths, holds=stored.HOLDS)
    with Resources.of(options) as resources:
        make_room = partial(room_to_count, window=settings.windowing[0])
        stream = token_stream(corpus, settings, options.vocab, resources, make_room)
        if settings.subsample:
            stream = stream.subsampled(settings.subsample, settings.seed)
        if options.output is not None:
            return _counted_into(options.output, stream, settings, resources)
        table = CountTable(stream.vocabulary, settings, stream.tokens)
        return table.with_shards(shards_of(stream, settings, resources), stream.workspace)


def settings_for(options: CountOptions) -> CountSettings:
    settings = CountSettings.of(options)
    return replace(settings, tokenizer=tokenizer_for(options.vocab, settings.tokenizer))


def token_stream(
    corpus: Corpus,
    settings: CountSettings,
    vocab: WordList | None,
    resources: Resources,
    make_room: MakeRoom,
) -> TokenStream:
    """The corpus as ids of its vocabulary, with phrases joined and not yet subsampled."""

    def once_read(workspace: Workspace, extent: Extent) -> Workspace:
        return make_room(workspace.reserving(need_of_reading(corpus)), extent)

    tokenizer, workspace = settings.tokenizer, resources.workspace
    words = None if vocab is None else fixed_words(vocab, tokenizer)
    within = workspace, Wanted(settings.min_count, words, settings.phrases), once_read
    if isinstance(resources.executor, Cluster):
        stream = read_stream(resources.executor, corpus, tokenizer, *within)
    else:
        stream = TokenStream.read(corpus, tokenizer, resources.pool.threads, *within)
    if settings.phrases:
        stream = with_phrases(stream, settings.min_count, words)
    return stream.limited(settings.min_count, words)


def shards_of(
    stream: TokenStream, settings: CountSettings, resources: Resources
) -> Iterator[Shard]:
    """The shards of `stream` as it stands, in order."""
    (window, weighting), workspace = settings.windowing, stream.workspace
    ranges = row_ranges(stream.vocabulary.counts, window)
    size = _likely_bytes(stream, window, ranges)
    check_disk(workspace.folder, size - workspace.memory, "The pairs", "name another with --tmp")
    if not isinstance(resources.executor, Cluster):
        yield from count_windows(stream, window, weighting, resources.pool.threads)
        return
    for folder, entry in remote.saved_shards(resources.executor, stream, window, weighting, ranges):
        yield stored.load_shard(folder, entry)
        stored.shard_file(folder, entry).unlink()


def _saved(
    work: Path, stream: TokenStream, settings: CountSettings, resources: Resources
) -> list[stored.ShardEntry]:
    """Fill `work` with every shard, keeping those that an earlier run finished."""
    (window, weighting), executor = settings.windowing, resources.executor
    ranges = row_ranges(stream.vocabulary.counts, window)
    found = {rows: stored.finished_shard(work, rows[0]) for rows in ranges}
    entries, left = list(filter(None, found.values())), [rows for rows in found if not found[rows]]
    if entries:
        warn(f"Going on from {len(entries)} of {len(ranges)} finished shards.")
    size = _likely_bytes(stream, window, left)
    check_disk(work.parent, size, "The counts", "choose another output")
    if isinstance(executor, Cluster):
        for folder, entry in remote.saved_shards(executor, stream, window, weighting, left):
            shutil.move(stored.shard_file(folder, entry), stored.shard_file(work, entry))
            entries.append(entry)
    else:
        shards = count_windows(stream, window, weighting, resources.pool.threads, left)
        entries += (stored.save_shard(work, shard) for shard in shards)
    return sorted(entries, key=lambda entry: entry["first"])


def _likely_bytes(stream: TokenStream, window: int, ranges: list[RowRange]) -> int:
    return _BYTES_PER_CELL * sum(likely_cells(stream.vocabulary.counts, window, ranges))


def _counted_into(
    output: PathLike, stream: TokenStream, settings: CountSettings, resources: Resources
) -> CountTable:
    """Shards gather in a hidden folder beside the output, which only a kill leaves behind."""
    target = storage.check_output(output, holds=stored.HOLDS)
    prefix = f".{target.name[:40]}.{zlib.crc32(bytes(target)):08x}.counting-"
    work = target.with_name(f"{prefix}{_fingerprint(stream, settings):08x}")
    try:
        work.mkdir(parents=True, exist_ok=True)
        entries = _saved(work, stream, settings, resources)
        with stored.replacing(output) as folder:
            stored.save_manifest(
                folder, CountTable(stream.vocabulary, settings, stream.tokens), entries
            )
            for entry in entries:
                stored.shard_file(work, entry).rename(stored.shard_file(folder, entry))
    except FirthError as error:
        hidden = re.escape(str(work)) + r"\S*"
        raise FirthError(re.sub(hidden, lambda _: str(output), str(error))) from error
    finally:
        for leftover in target.parent.glob(glob.escape(prefix) + "*"):
            shutil.rmtree(leftover, ignore_errors=True)
    return stored.load(output)


def _fingerprint(stream: TokenStream, settings: CountSettings) -> int:
    """Shards are reused only for the same tokens and settings."""
    facts = [settings.to_json(), len(stream.vocabulary), stream.checksum()]
    return zlib.crc32(json.dumps(facts).encode())
