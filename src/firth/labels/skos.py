"""SKOS and SKOS-XL, in Turtle or RDF/XML."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from xml.parsers import expat

from firth.errors import FirthError, missing_extra
from firth.labels.facts import Fact, Kind

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_DEPRECATED = "http://www.w3.org/2002/07/owl#deprecated"
# Of two properties of one kind, the earlier is preferred.
_PROPERTIES: dict[str, Kind] = {
    _SKOS + "prefLabel": "name",
    _XL + "prefLabel": "name",
    "http://www.w3.org/2000/01/rdf-schema#label": "name",
    _SKOS + "altLabel": "alternative",
    _XL + "altLabel": "alternative",
    _SKOS + "hiddenLabel": "alternative",
    _XL + "hiddenLabel": "alternative",
    _SKOS + "notation": "notation",
    _SKOS + "broader": "broader",
    _SKOS + "definition": "description",
    _SKOS + "scopeNote": "description",
}
# These give the text of a node that stands for one, as a label does in SKOS-XL.
_TEXTS = (_XL + "literalForm", _RDF + "value")
_DECLARATION = re.compile(r"^\s*<\?xml[^>]*\?>")


def skos_facts(name: str, lines: Iterable[str], *, xml: bool) -> list[Fact]:
    """As in Annif, a label is a skos:Concept that is not owl:deprecated."""
    concepts, deprecated = set(), set()
    found: dict[str, list[Fact]] = {predicate: [] for predicate in _PROPERTIES}
    texts: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    links = []
    for subject, predicate, term in _triples(name, lines, xml):
        id, kind = subject.value, _PROPERTIES.get(predicate)
        is_text = hasattr(term, "language")
        if kind == "broader":
            found[predicate].append(Fact(id, kind, term.value))
        elif kind and is_text:
            found[predicate].append(Fact(id, kind, term.value, term.language or ""))
        elif kind:
            links.append((id, predicate, term.value))
        elif predicate in _TEXTS and is_text:
            texts[id].append((term.value, term.language or ""))
        elif predicate == _SKOS + "narrower":
            found[_SKOS + "broader"].append(Fact(term.value, "broader", id))
        elif predicate == _RDF + "type" and term.value == _SKOS + "Concept":
            if not str(subject).startswith("_:"):  # a blank node has no id that could be a tag
                concepts.add(id)
        elif predicate == _DEPRECATED and term.value in ("true", "1"):
            deprecated.add(id)
    for id, predicate, node in links:
        found[predicate] += (Fact(id, _PROPERTIES[predicate], *text) for text in texts[node])
    if not (concepts := concepts - deprecated):
        raise FirthError(f"{name} holds no skos:Concept that is in use. Export it as SKOS.")
    # Triples have no order, so sorting makes each way of writing them give the same labels.
    stated = (fact for facts in found.values() for fact in sorted(facts) if fact.id in concepts)
    return [*(Fact(id, "id") for id in concepts), *stated]


def _triples(name: str, lines: Iterable[str], xml: bool) -> Iterator[tuple[Any, str, Any]]:
    try:
        from pyoxigraph import RdfFormat, parse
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
            if hasattr(triple.object, "value"):  # not a triple about a triple
                yield triple.subject, triple.predicate.value, triple.object
    except (SyntaxError, expat.ExpatError) as error:
        form = "RDF/XML" if xml else "Turtle"
        raise FirthError(f"{name} is not valid {form}: {error.args[0][:300]}. Mend it.") from error
