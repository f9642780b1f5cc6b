"""SKOS in Turtle or RDF/XML."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.parsers import expat

from firth.errors import FirthError, missing_extra
from firth.labels.facts import Fact, Kind

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_DEPRECATED = "http://www.w3.org/2002/07/owl#deprecated"
# Of two properties of one kind, the earlier is preferred.
_PROPERTIES: dict[str, Kind] = {
    _SKOS + "prefLabel": "name",
    "http://www.w3.org/2000/01/rdf-schema#label": "name",
    _SKOS + "altLabel": "alternative",
    _SKOS + "hiddenLabel": "alternative",
    _SKOS + "notation": "notation",
    _SKOS + "broader": "broader",
    _SKOS + "definition": "description",
    _SKOS + "scopeNote": "description",
}
_DECLARATION = re.compile(r"^\s*<\?xml[^>]*\?>")


def skos_facts(name: str, lines: Iterable[str], *, xml: bool) -> list[Fact]:
    """As in Annif, a label is a skos:Concept that is not owl:deprecated."""
    concepts, deprecated = set(), set()
    found: dict[str, list[Fact]] = {predicate: [] for predicate in _PROPERTIES}
    for id, predicate, term in _triples(name, lines, xml):
        if predicate in found:
            language = getattr(term, "language", None) or ""
            found[predicate].append(Fact(id, _PROPERTIES[predicate], term.value, language))
        elif predicate == _SKOS + "narrower":
            found[_SKOS + "broader"].append(Fact(term.value, "broader", id))
        elif predicate == _TYPE and term.value == _SKOS + "Concept":
            concepts.add(id)
        elif predicate == _DEPRECATED and term.value in ("true", "1"):
            deprecated.add(id)
    if not (concepts := concepts - deprecated):
        raise FirthError(f"{name} holds no skos:Concept that is in use. Export it as SKOS.")
    # Triples have no order, so sorting makes each way of writing them give the same labels.
    stated = (fact for facts in found.values() for fact in sorted(facts) if fact.id in concepts)
    return [*(Fact(id, "id") for id in concepts), *stated]


def _triples(name: str, lines: Iterable[str], xml: bool) -> Iterator[tuple[str, str, Any]]:
    try:
        from pyoxigraph import NamedNode, RdfFormat, parse
    except ImportError:
        raise missing_extra("skos", f"Reading {name}") from None
    content = io.BytesIO()
    for number, line in enumerate(lines):
        # The text is UTF-8 by now, whatever encoding it declares.
        content.write((line if number else _DECLARATION.sub("", line)).encode() + b"\n")
    content.seek(0)
    try:
        if xml:  # pyoxigraph takes XML that is cut short for whole
            expat.ParserCreate().Parse(content.getbuffer(), True)
        for triple in parse(content, RdfFormat.RDF_XML if xml else RdfFormat.TURTLE, lenient=True):
            if isinstance(subject := triple.subject, NamedNode):
                yield subject.value, triple.predicate.value, triple.object
    except (SyntaxError, expat.ExpatError) as error:
        form = "RDF/XML" if xml else "Turtle"
        raise FirthError(f"{name} is not valid {form}: {error.args[0][:300]}. Mend it.") from error
