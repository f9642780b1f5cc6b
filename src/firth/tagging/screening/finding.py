"""One round of a search on a corpus: what its tags say, and what a tagger can add."""

import unicodedata
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Ragged
from firth.errors import FirthError
from firth.features.passages import Texts
from firth.labels import Labels, display_names
from firth.runtime.parallel import thread_count
from firth.tagging.columns.choosing import quoted, to_learn
from firth.tagging.deciding.scoring import is_tagged
from firth.tagging.method import Model
from firth.tagging.naming import id_among, lacking
from firth.tagging.options import FindOptions
from firth.tagging.ranking import map_slices
from firth.tagging.screening.finder import Finder, Screening, standard

if TYPE_CHECKING:
    from firth.corpus import Corpus


def find(
    corpus: "Corpus", options: FindOptions, model: Model | None = None, labels: Labels | None = None
) -> Screening:
    from firth.corpus.corpus import no_documents

    if options.find is None:
        raise FirthError("Name the tag to look for with --find.")
    if columns := to_learn(corpus):
        raise FirthError(
            f"--find is about one column. Name one of {quoted(columns)} with --tag-field."
        )
    # With places, it leaves out decided documents that the input lacks. Those are no finds in it.
    if not (batches := list(corpus.batches(keep_places=True))):
        raise no_documents(corpus)
    rows, threads = pl.concat(batches, how="diagonal"), thread_count(options.threads)
    known = model.tags.index if model else {}
    used = rows["tags"].explode().drop_nulls().unique(maintain_order=True).to_list()

    def id_of(typed: str) -> str:
        return id_among(known, labels, typed) or unicodedata.normalize("NFC", typed)

    # People who type a tag round after round don't always give it the same capitals.
    tag = id_of(options.find)
    spellings = [each for each in used if id_of(each).casefold() == tag.casefold()]
    if not spellings and tag not in known:
        lack = f"{corpus.name}: no row has the tag {tag!r}. Tag an example, or give --tag-field."
        raise lacking(lack, tag, dict.fromkeys([*used, *display_names(labels, known).values()]))
    is_read = is_tagged(rows)
    has_tag = rows["tags"].list.eval(pl.element().is_in(spellings)).list.any() & is_read
    if "decided_as" in rows:
        is_read &= rows["decided_as"].ne_missing("bulk")
    hint = _hint(model, tag, rows, int(has_tag.sum()), threads) if model else None
    marks = has_tag.to_numpy(), is_read.to_numpy()
    return Finder(rows, threads).next(*marks, options.n, options.recall, hint)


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
