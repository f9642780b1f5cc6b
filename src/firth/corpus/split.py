"""Split documents into parts in which each tag has about the same share."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.corpus.checks.copies import CopyFinder
from firth.corpus.corpus import Corpus, no_documents
from firth.corpus.tag_columns import separate_columns
from firth.errors import FirthError, check_float, warn
from firth.options import PathLike
from firth.storage import atomic_folder, check_output

_FILES = ("train.jsonl", "valid.jsonl", "test.jsonl")
_PARENT = pl.when(pl.col("group") != pl.col("id")).then("group").alias("parent_id")


def write_split(
    corpus: Corpus, folder: PathLike, *, ratios: Sequence[float] = (70, 20, 10), seed: int = 0
) -> dict[str, int]:
    """Write train.jsonl, valid.jsonl and test.jsonl, and return how many documents each has.

    With two ratios there is no valid.jsonl. Documents keep their order.
    """
    _check_ratios(ratios)
    check_output(folder, corpus.paths, holds=_FILES)
    if separate_columns(corpus):
        warn("The parts pool the tag columns. To test each, train with --holdout.")
    labels, finder = [], CopyFinder()
    for batch in corpus.batches():
        labels.append(batch.select("tags", "weight", _PARENT))
        finder.add(batch)
    if not labels:
        raise no_documents(corpus)
    table = pl.concat(labels)
    parts = assign_parts(table["tags"], pl.Series(finder.found().groups), ratios, seed=seed)
    files = _FILES if len(ratios) == 3 else _FILES[::2]
    extra = [_PARENT] if table["parent_id"].count() else []
    extra += [pl.col("weight")] if (table["weight"] != 1).any() else []
    with atomic_folder(folder, _FILES) as temporary:
        _write_parts(corpus, parts, [temporary / name for name in files], extra)
    sizes = np.bincount(parts, minlength=len(files)).tolist()
    for name, size, ratio in zip(files, sizes, ratios, strict=True):
        if ratio and not size:
            warn(f"{name} is empty: {corpus.name} has too few documents or groups for it.")
    return {name.removesuffix(".jsonl"): size for name, size in zip(files, sizes, strict=True)}


def _check_ratios(ratios: Sequence[float]) -> None:
    total = sum(check_float("each of ratios", ratio, 0, 1e9) for ratio in ratios)
    adds_up = any(math.isclose(total, whole, rel_tol=0.011) for whole in (1, 10, 100))
    if len(ratios) not in (2, 3) or not adds_up:
        raise FirthError(
            f"ratios is {','.join(f'{ratio:g}' for ratio in ratios)}; it must be two or three "
            "numbers that add up to 100, 10 or 1, such as 70,20,10."
        )


def _write_parts(
    corpus: Corpus, parts: NDArray[np.int8], paths: list[Path], extra: list[pl.Expr]
) -> None:
    done = 0
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("wb")) for path in paths]
        for batch in corpus.batches():
            here, done = parts[done : done + batch.height], done + batch.height
            if done > len(parts):
                break
            rows = batch.select("id", "title", "text", "tags", *extra)
            for part, file in enumerate(files):
                file.write(rows.filter(here == part).write_ndjson().encode())
    if done != len(parts):
        raise FirthError(f"{corpus.name} changed while it was being read. Try again.")


def assign_parts(
    tags: pl.Series, groups: pl.Series, ratios: Sequence[float], *, seed: int = 0
) -> NDArray[np.int8]:
    """Give each document the index of its part. Those of one group share a part.

    This is iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011): from the rarest tag
    to the commonest, each group goes to the part that most lacks that tag and still has room.
    """
    shares = [ratio / sum(ratios) for ratio in ratios]
    group_of = groups.rank("dense").to_numpy().astype(np.int64) - 1
    # Groups are renumbered at random, and from here on taken in order.
    group_of = np.random.default_rng(seed).permutation(groups.n_unique())[group_of]
    sizes = np.bincount(group_of).tolist()
    carried, totals = _tags_by_group(tags, group_of, len(sizes))

    room = [share * len(tags) for share in shares]
    lacking = [[share * total for share in shares] for total in totals]
    usable = [part for part, share in enumerate(shares) if share]
    part_of = np.zeros(len(sizes), np.int8)
    for group in sorted(range(len(sizes)), key=lambda group: carried[group][0][0]):
        size, need = sizes[group], lacking[carried[group][0][0]]
        roomy = [part for part in usable if 2 * room[part] >= size]
        if roomy:
            part = max(roomy, key=lambda part: (need[part], room[part] / shares[part]))
        else:
            part = max(usable, key=room.__getitem__)
        part_of[group] = part
        room[part] -= size
        for tag, count in carried[group]:
            lacking[tag][part] -= count
    return part_of[group_of]


def _tags_by_group(
    tags: pl.Series, group_of: NDArray[np.int64], groups: int
) -> tuple[list[list[tuple[int, int]]], list[int]]:
    """Number tags from the rarest; return each group's (tag, documents), and each tag's total.

    Having no tag counts as a tag.
    """
    own = pl.col("tag")
    pairs = (
        pl.DataFrame({"group": group_of, "tag": tags})
        .with_columns(pl.when(own.list.len() > 0).then(own).otherwise(pl.lit([""])))
        .explode("tag")
    )
    totals = pairs.group_by("tag").len("total").sort("total", "tag").with_row_index("number")
    counts = pairs.join(totals, on="tag").group_by("group", "number").len().sort("group", "number")
    carried: list[list[tuple[int, int]]] = [[] for _ in range(groups)]
    for group, number, count in counts.iter_rows():
        carried[group].append((number, count))
    return carried, totals["total"].to_list()
