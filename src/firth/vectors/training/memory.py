"""What training vectors needs that can't go to disk, beside what counting needs."""

from firth.counts.memory import BYTES_PER_WORD, Extent, room_to_count
from firth.counts.options import CountOptions
from firth.counts.shard import likely_cells
from firth.runtime.allowance import Need
from firth.runtime.workspace import Workspace
from firth.vectors.options import VectorOptions
from firth.vectors.table import VectorTable
from firth.vectors.training.tiles import PAIR, Layout

_MOST_EPOCHS = 100  # that a run chooses for itself
_ROUNDS_AT_ONCE = 3


def room_to_train(
    workspace: Workspace,
    extent: Extent,
    options: VectorOptions,
    dim: int,
    values_per_word: int,
    init: VectorTable | None = None,
) -> Workspace:
    words, window = len(extent.counts), options.window or CountOptions.window
    rows = words + (0 if init is None else len(init))
    if init is not None:
        # They are held as read, and in the result. Those of the text's words are copied too.
        size = (2 * BYTES_PER_WORD + 2 * 4 * dim) * len(init) + 4 * 4 * dim * min(words, len(init))
        workspace = workspace.reserving(
            Need(size, "The vectors of --init", "start from a smaller file")
        )
    if options.bootstrap:
        # At half precision, beside the vectors themselves. A check of them takes half as much.
        size = (3 * options.bootstrap + 4) * rows * dim
        workspace = workspace.reserving(Need(size, "The resamples", "lower --bootstrap"))
    # A run that stops early may be given far more epochs than it will take.
    epochs = options.epochs if options.epochs and options.early_stop is None else _MOST_EPOCHS
    size = 2 * 4 * epochs * len(list(options.watch)) * dim
    workspace = workspace.reserving(Need(size, "The frames of --watch", "lower --epochs"))

    [cells] = likely_cells(extent.counts, window, [(0, words)])
    blocks = min(Layout.of(words, dim).blocks, Layout.wide(words, extent.counts.sum()).blocks)
    vectors = Need(
        4 * words * values_per_word + _ROUNDS_AT_ONCE * PAIR.itemsize * cells / blocks,
        f"Vectors of {dim} dimensions for {words:,} words",
        "shrink them with a lower --dim or a higher --min-count",
    )
    return room_to_count(workspace, extent, window, vectors)
