"""How far a job has come, what is worth doing next, and the commands that do the same."""

from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from firth.corpus.options import NO_TAG, flags_of
from firth.runtime.printable import counted, shell_quoted
from firth.web.review.annotations import State
from firth.web.review.job import shown_path
from firth.web.review.session import RECALL, Session

# All were set by hand.
_FEWEST_FOR_THEMES = 100  # rows; themes seldom show in fewer
_WORTH_A_CHECK = 0.7  # the share that could be accepted
_LONG_ENOUGH = 2  # times the rows that an estimate takes
_FEW_LEFT = 100  # rows take no longer to tag than a sample to check


class Advice(NamedTuple):
    view: str
    what: str
    why: str


def status_of(session: Session) -> dict[str, Any]:
    job, sheet, annotations, estimate = (
        session.job,
        session.sheet,
        session.annotations,
        session.estimate,
    )
    served = session.served
    return {
        "stamp": session.stamp,
        "seen": annotations.newest,
        "rows": len(sheet),
        "is_whole": session.is_whole,
        "states": {state.name.lower(): annotations.count(state) for state in State},
        "tags": sum(rows > 0 for tag, rows in annotations.counts.items() if tag != NO_TAG),
        "columns": sheet.own_columns,
        "id_column": sheet.names["id"],
        "tag_column": sheet.names["tags"],
        "several": session.allows_several,
        "has_tree": session.vocabulary.has_tree,
        "precision": job.precision,
        "estimate": estimate.share,
        "is_searching": bool(session.queues.searching),
        "rows_needed": _rows_needed(session),
        "are_hard": _are_hard(session),
        "learned": served.model.tagger.documents if served else None,
        "tagger": served and served.modified.timestamp(),
        "scored": session.scorings,
        "is_learning": session.is_learning,
        "sample": job.sample,
        "checked": len(annotations.drawn),
        "bulk_checked": annotations.bulk_checked(),
        "trouble": session.trouble or session.log.notice,
        "advice": _advice(session)._asdict(),
    }


def commands_of(session: Session, view: str, tag: str, by: str) -> list[str]:
    job, options = session.job, session.job.options
    flags = [
        shown_path(each) if Path(each).is_absolute() else shell_quoted(each)
        for each in flags_of(options)
    ]
    rows = " ".join([*map(shown_path, job.paths), *flags])
    has_learned = job.tagger.exists() or not job.model
    model = shown_path(job.tagger if has_learned else str(job.model))
    both, labels = f"{model} {rows}", f" --labels {shown_path(job.labels)}" if job.labels else ""
    encoder = f" --encoder {shell_quoted(job.encoder)}" if job.encoder else ""
    checked = f" --checked {shown_path(job.log)}" * bool(session.annotations.drawn)
    learn = f"train {rows} --tagged-only{encoder}"
    if job.model:
        learn = f"update {shown_path(job.model)} --decisions {shown_path(job.log)}"
    learn = f"firth tags {learn} --without-sample{labels} -o {shown_path(job.tagger)}"
    apply = f"firth tags apply {both}{checked} --precision {job.precision:g}"
    apply += f" --fill -o {shell_quoted(job.output_name('tagged'))}"
    sought = f" --find {shell_quoted(tag)} --recall {RECALL}" * bool(tag)
    return {
        "open": [f"firth corpus info {rows}"],
        "themes": [f"firth tags discover {rows}{encoder} -o themes.firth"],
        "tag": [learn, f"firth tags next {both}{sought}"],
        "doubts": [f"firth tags audit {rows}{labels}"],
        "rows": [apply],
        "check": [learn, f"firth tags next {both} --random -n {job.sample or 200}", apply],
        "results": [
            f"firth tags shares {both}{checked}" + f" --by {shell_quoted(by)}" * bool(by),
            apply,
        ],
    }.get(view, [])


def _advice(session: Session) -> Advice:
    annotations, estimate, sample = session.annotations, session.estimate, session.job.sample
    left, checked = annotations.count(State.UNTAGGED), len(annotations.drawn)
    skipped, unread = annotations.count(State.SKIPPED), annotations.count(State.BULK)
    has_tags = session.job.model or any(
        n and tag != NO_TAG for tag, n in annotations.counts.items()
    )
    if disputed := annotations.count(State.DISPUTED):
        why = "The file has changed since you decided them."
        return Advice("tag", f"Settle {counted(disputed, 'row')}", why)
    if (tag := session.queues.searching) and left + skipped + unread:
        label = session.vocabulary.described(tag)["label"]
        if session.queues.searches.get(tag, {}).get("may_stop"):
            why = f"You have found at least {RECALL:.0%} of the rows with “{label}”."
            return Advice("results", "Download your file", why)
        view = "/".join(
            ["tag/likeliest", *(quote(each, "") for each in dict.fromkeys([tag, label]))]
        )
        return Advice(view, f"Go on looking for “{label}”", "firth tells you when you may stop.")
    if not (has_tags or session.vocabulary.labels) and left >= _FEWEST_FOR_THEMES:
        why = "No row has a tag yet, and the themes of your texts are a quick way to get some."
        return Advice("themes", "Turn themes into tags", why)
    if checked < sample and left + unread:
        why = "The more of the sample you check, the closer firth can tell how right it is."
        return Advice("check", f"Check {counted(sample - checked, 'more row')}", why)
    if checked and left:
        why = "Your checked sample says how far the other rows' tags can be trusted."
        return Advice("results", "See the results", why)
    if not left and skipped:
        return Advice(
            "tag/skipped", f"Look at the {counted(skipped, 'skipped row')}", "No others are left."
        )
    if not left and unread > _FEW_LEFT and not checked:
        why = (
            "Nobody has read the rows that were tagged in bulk. A sample shows how many are right."
        )
        return Advice("check", "Check a sample", why)
    if not left:
        return Advice("results", "Download your file", "No row is left to tag.")
    if left <= _FEW_LEFT:
        why = "That takes no longer than checking a sample would."
        return Advice("tag", f"Tag the last {counted(left, 'row')}", why)
    if estimate.share is None:
        why = "Then firth can tell how much of the rest it could tag by itself."
        return Advice(
            "tag", f"Tag about {counted(min(_rows_needed(session), left), 'more row')}", why
        )
    if estimate.share >= _WORTH_A_CHECK:
        why = "firth could now tag most of the rest. A random sample proves how often it is right."
        return Advice("check", "Check a sample", why)
    if (more := _LONG_ENOUGH * estimate.enough - estimate.rows) <= 0:
        why = "firth has learned enough to be tested. A random sample shows how much it can tag."
        return Advice("check", "Check a sample", why)
    why = "firth learns most from the rows that it shows you. After those, check a sample."
    return Advice("tag", f"Tag about {counted(min(more, left), 'more row')}", why)


def _rows_needed(session: Session) -> int:
    """The estimate knows only of the rows that have been learned, and learning lags behind."""
    read = session.annotations.count(State.GIVEN, State.READ)
    return max(session.estimate.rows_needed - max(read - session.estimate.rows, 0), 1)


def _are_hard(session: Session) -> bool:
    """Whether the tagger is tested mostly on rows that were picked for being hard."""
    annotations = session.annotations
    return not session.job.model and annotations.count(State.READ) > annotations.count(State.GIVEN)
