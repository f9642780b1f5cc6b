"""One round of a search on a corpus: what its tags say, and what a tagger can add."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Ragged
from firth.errors import FirthError
from firth.features.passages import Texts
from firth.labels import Labels, display_names
from firth.runtime.parallel import thread_count
from firth.tagging.deciding.applying import is_tagged
from firth.tagging.method import Model
from firth.tagging.naming import id_among, lacking
from firth.tagging.options import FindOptions
from firth.tagging.ranking import map_slices
from firth.tagging.screening.finder import Finder, Found, standard

if TYPE_CHECKING:
    from firth.corpus import Corpus


def find(
    corpus: "Corpus", options: FindOptions, model: Model | None = None, labels: Labels | None = None
) -> Found:
    from firth.corpus.corpus import no_documents

    if options.find is None:
        raise FirthError("Name the tag to look for with --find.")
    if not (batches := list(corpus.batches())):
        raise no_documents(corpus)
    rows, threads = pl.concat(batches, how="diagonal"), thread_count(options.threads)
    if not rows.select((pl.col("title") + pl.col("text")).str.contains(r"\w").any()).item():
        raise FirthError(f"{corpus.name} has no words to judge by. Check --text-field.")
    used = rows["tags"].explode().drop_nulls().unique(maintain_order=True).to_list()
    tag = _tag_meant(
        options.find, [*used, *(model.tags.names if model else ())], labels, corpus.name
    )
    # A row may give its tag by a name.
    spellings = [each for each in used if each == tag or (labels and tag in labels.ids_named(each))]
    is_read = is_tagged(rows)
    has_tag = rows["tags"].list.eval(pl.element().is_in(spellings)).list.any() & is_read
    if "decided_as" in rows:
        is_read &= rows["decided_as"].ne_missing("bulk")
    hint = _hint(model, tag, rows, int(has_tag.sum()), threads) if model else None
    marks = has_tag.to_numpy(), is_read.to_numpy()
    return Finder(rows, threads).next(*marks, options.n, options.recall, hint)


def _tag_meant(typed: str, tags: list[str], labels: Labels | None, name: str) -> str:
    named = [id for tag in tags for id in (labels.ids_named(tag) if labels else ()) if id in tags]
    if (tag := id_among(named, labels, typed) or id_among(tags, labels, typed)) is None:
        lack = (
            f"{name}: no row has the tag {typed!r}. Tag at least one example, or give --tag-field."
        )
        raise lacking(lack, typed, dict.fromkeys([*tags, *display_names(labels, tags).values()]))
    return tag


def _hint(model: Model, tag: str, rows: pl.DataFrame, found: int, threads: int) -> Doubles | None:
    """A tagger's scores, weighted by how many more examples it has seen than the rows hold.

    They only order the list. The tagger may have learned these very rows, so the test ignores them.
    """
    if (column := model.tags.index.get(tag)) is None:
        return None
    if (more := max(int(model.tags.counts[column]), 1) - found) <= 0:
        return None

    def scored(run: pl.DataFrame) -> Doubles:
        asked = Ragged.of_rows(np.full((run.height, 1), column, np.int32))
        return model.rank(Texts.of(run), 1, asked).asked

    scores = np.concatenate(list(map_slices(scored, [rows], threads))).clip(1e-12, 1 - 1e-12)
    return standard(np.log(scores / (1 - scores))) * more / max(found, 1)
