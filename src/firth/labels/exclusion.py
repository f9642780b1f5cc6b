"""Which ids a user means by `exclude_tags`: a tag, a branch or a scheme."""

from collections.abc import Collection, Iterable

from firth.errors import FirthError
from firth.labels.facts import clean_id, reached
from firth.labels.labels import Labels, ids_meant, ids_stating, schemes_of
from firth.text import nearest_spellings

_BRANCH = "branch:"


def excluded_ids(rules: Iterable[str], labels: Labels | None) -> frozenset[str]:
    """The tags that the rules cover, and the rules too, so that they can cover later labels."""
    return frozenset(id for rule in rules for id in _covered(clean_id(rule), labels))


def check_exclusions(rules: Iterable[str], labels: Labels | None, tags: Collection[str]) -> None:
    """Refuse a rule that covers nothing: what it was meant for would still be suggested."""
    for rule in sorted(map(clean_id, rules)):
        if rule in tags:
            continue
        name = rule.removeprefix(_BRANCH)
        ids = ids_meant(labels, name) if labels else []
        if len(ids) > 1:
            raise FirthError(f"{name!r} names {len(ids)} tags. Give one id: {', '.join(ids)}.")
        if ids or (labels and ids_stating(labels, "scheme", rule)):
            continue
        if name != rule and (not labels or name in tags):
            raise FirthError(f"--exclude-tags {rule} needs --labels that have {name!r}.")
        known = [*tags]
        if labels:
            known += [*schemes_of(labels), *(labels.name_of(id) or id for id in labels.ids)]
        near = ", ".join(map(repr, nearest_spellings(name, dict.fromkeys(known))))
        raise FirthError(
            f"--exclude-tags has {name!r}, which is no tag and no scheme. "
            + (f"The nearest spellings: {near}." if near else "Give one id, name or whole URI.")
        )


def _covered(rule: str, labels: Labels | None) -> list[str]:
    if not labels:
        return [rule]
    if ids := ids_meant(labels, rule):
        return ids if len(ids) == 1 else [rule, *ids]  # documents keep an ambiguous name as it is
    if not rule.startswith(_BRANCH):
        return [rule, *ids_stating(labels, "scheme", rule)]
    tops = ids_meant(labels, rule.removeprefix(_BRANCH))
    below = reached(tops, lambda id: ids_stating(labels, "broader", id))
    return [*(_BRANCH + id for id in tops), *below] or [rule]
