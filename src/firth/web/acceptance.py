"""What `tags apply` would decide for one text."""

from typing import Any

from firth.features.passages import Texts
from firth.tagging.method import Model
from firth.tagging.options import SHOWN


def acceptance_of(model: Model, text: Texts, precision: float) -> dict[str, Any]:
    """As `schemas.Acceptance` describes it."""
    rule = model.track_record.rule(precision, model.tags.one_each)
    ranking, familiarity = model.rank(text, SHOWN), model.summarise(text, None).familiarity
    chosen = rule.accepts(ranking.logits, familiarity)[0] & ranking.known[0]
    tags = [model.tags.names[column] for column in ranking.columns[0, : len(chosen)][chosen]]
    if tags:
        reason = "sure"
    elif not rule.documents:
        reason = "untested"
    else:
        reason = "unsure" if rule.is_familiar(familiarity)[0] else "unfamiliar"
    return {"tags": tags, "reason": reason, "promised": rule.is_promised}
