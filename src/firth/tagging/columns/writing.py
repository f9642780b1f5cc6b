"""`Tagger.apply`: give each tag column its applier, and write the rows with what they add."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from firth.corpus import Corpus
from firth.corpus.corpus import options_of
from firth.corpus.decisions.tag_map import TagMap
from firth.corpus.writing import extended_frame, write_extended
from firth.labels import Labels
from firth.runtime.parallel import thread_count
from firth.tagging.columns.applying import Appliers
from firth.tagging.columns.choosing import for_each
from firth.tagging.deciding.applying import Applier
from firth.tagging.method import Model
from firth.tagging.options import ApplyOptions


class Part(NamedTuple):
    """One column's model, and the corpus as it is read for that column."""

    model: Model
    labels: Labels | None
    column: str
    corpus: Corpus


def applied(
    parts: Mapping[str, Part], corpus: Corpus, sheet: Corpus | None, options: ApplyOptions
) -> Any:
    """The only part of a tagger of one column goes by the name ""."""
    threads = thread_count(options.threads)
    tag_map = TagMap(file) if (file := options_of(corpus).tag_map) else None

    def applier_of(part: Part) -> Applier:
        settings = part.labels, options.precision, threads, tag_map, part.column
        if options.checked is None:
            return Applier(part.model, *settings, corpus=part.corpus, fill=options.fill)
        from firth.tagging.checking.accepting import CheckedApplier  # loads scipy.stats
        from firth.tagging.checking.sample import Check

        check = Check(part.model, part.corpus, sheet, part.column)
        return CheckedApplier(check, *settings, corpus=part.corpus, fill=options.fill)

    each = for_each(parts, lambda name: (applier_of(parts[name]), parts[name].corpus))
    applier = each[""][0] if "" in each else Appliers(each)
    if options.output is None:
        result = extended_frame(corpus, applier.extend, applier.columns)
    else:
        write_extended(corpus, applier.extend, applier.columns, options.output)
        result = applier.result
    applier.warn_of_doubts()
    return result
