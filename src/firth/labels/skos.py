"""SKOS and SKOS-XL, in Turtle or RDF/XML."""

import io
import re
import xml.sax
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from xml.parsers import expat
from xml.sax.saxutils import XMLGenerator

from firth.errors import FirthError, missing_extra
from firth.labels.facts import Fact, Kind, reached

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_DC = "http://purl.org/dc/terms/"
_TYPE, _SUBCLASS = _RDF + "type", _RDFS + "subClassOf"
_DEPRECATED = "http://www.w3.org/2002/07/owl#deprecated"
# Of two properties of one kind, the earlier is preferred.
_TEXT_PROPERTIES: dict[str, Kind] = {
    _SKOS + "prefLabel": "name",
    _XL + "prefLabel": "name",
    _RDFS + "label": "name",
    _SKOS + "altLabel": "alternative",
    _XL + "altLabel": "alternative",
    _SKOS + "hiddenLabel": "alternative",
    _XL + "hiddenLabel": "alternative",
    _SKOS + "notation": "notation",
    _SKOS + "definition": "description",
    _SKOS + "scopeNote": "description",
    _DEPRECATED: "deprecated",
}
# These give the text of a node that stands for one, as a label does in SKOS-XL.
_TEXTS = (_XL + "literalForm", _RDF + "value")
_LINK_PROPERTIES: dict[str, Kind] = {
    _SKOS + "broader": "broader",
    _DC + "isReplacedBy": "successor",
    _SKOS + "inScheme": "scheme",
    _SKOS + "topConceptOf": "scheme",
    _SKOS + "member": "scheme",
    _TYPE: "scheme",
}
# These are turned round, so that a link starts from the concept that it says something of.
_TURNED = {
    _SKOS + "narrower": _SKOS + "broader",
    _SKOS + "hasTopConcept": _SKOS + "topConceptOf",
    _SKOS + "member": _SKOS + "member",
    _DC + "replaces": _DC + "isReplacedBy",
}
_MATCHES = [f"{_SKOS}{kind}Match" for kind in ("exact", "close", "broad", "narrow", "related")]
_READ = {*_TEXT_PROPERTIES, *_TEXTS, *_LINK_PROPERTIES, *_MATCHES, _SUBCLASS, _SKOS + "related"}
_DECLARATION = re.compile(r"^\s*<\?xml[^>]*\?>")


def skos_facts(name: str, lines: Iterable[str], *, xml: bool) -> list[Fact]:
    """The facts of each concept, in use or not."""
    graph = _Graph(_triples(name, lines, xml))
    concepts = graph.concepts()
    if not (concepts := concepts - graph.foreign(concepts)):
        raise FirthError(f"{name} holds no skos:Concept. Export it as SKOS.")
    # Of a concept that is gone, a file may say no more than that.
    concepts |= {old for old, new in graph.links[_DC + "isReplacedBy"] if new in concepts}
    concepts |= {fact.id for fact in graph.texts[_DEPRECATED] if fact.value in ("true", "1")}
    linked = (
        [Fact(id, kind, to) for id, to in graph.links[predicate] if to != _SKOS + "Concept"]
        for predicate, kind in _LINK_PROPERTIES.items()
    )
    # Triples have no order, so sorting makes each way of writing them give the same labels.
    groups = (sorted(facts) for facts in (*graph.texts.values(), *linked))
    stated = (fact for facts in groups for fact in facts if fact.id in concepts)
    return [*(Fact(id, "id") for id in concepts), *stated]


class _Graph:
    """By predicate: the facts that are `texts`, and the `links` between two things."""

    def __init__(self, triples: Iterable[tuple[Any, str, Any]]) -> None:
        self.texts: dict[str, list[Fact]] = {predicate: [] for predicate in _TEXT_PROPERTIES}
        self.links: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        forms: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for subject, predicate, term in triples:
            if predicate in _TURNED:
                self.links[_TURNED[predicate]].append((_id(term), _id(subject)))
            elif predicate not in _READ:
                continue
            elif predicate in _LINK_PROPERTIES or not hasattr(term, "language"):
                self.links[predicate].append((_id(subject), _id(term)))
            elif kind := _TEXT_PROPERTIES.get(predicate):
                fact = Fact(_id(subject), kind, term.value, term.language or "")
                self.texts[predicate].append(fact)
            elif predicate in _TEXTS:
                forms[_id(subject)].append((term.value, term.language or ""))
        for predicate, kind in _TEXT_PROPERTIES.items():
            for id, node in self.links[predicate]:
                self.texts[predicate] += (Fact(id, kind, *text) for text in forms[node])

    def concepts(self) -> set[str]:
        """What is typed as one, and what has a name and is used as only a concept can be."""
        preferred = {fact.id for ns in (_SKOS, _XL) for fact in self.texts[ns + "prefLabel"]}
        named = preferred | {fact.id for fact in self.texts[_RDFS + "label"]}
        used = self._starts("broader", "related", "topConceptOf") | self._ends("broader", "related")
        used |= preferred & self._starts("inScheme")
        used |= preferred - {id for id, _ in self.links[_TYPE]}
        # SKOS states that none of these is a concept.
        others = self._typed("ConceptScheme", "Collection", "OrderedCollection")
        others |= self._ends("inScheme", "topConceptOf", "member")
        found = self._typed("Concept") | ((named & used) - others)
        return {id for id in found if not id.startswith("_:")}

    def foreign(self, concepts: set[str]) -> set[str]:
        """Those that only stand for a match in another scheme or, with none stated, on another
        site."""
        matches = [pair for predicate in _MATCHES for pair in self.links[predicate]]
        if not (matched := (concepts & {to for _, to in matches}) - {id for id, _ in matches}):
            return set()
        schemes: defaultdict[str, set[str]] = defaultdict(set)
        for id, scheme in self.links[_SKOS + "inScheme"] + self.links[_SKOS + "topConceptOf"]:
            schemes[id].add(scheme)
        own = self._typed("ConceptScheme")
        own |= {place for id in concepts - matched for place in (*schemes[id], _site(id))}
        return {id for id in matched if own.isdisjoint(schemes[id] or [_site(id)])}

    def _typed(self, *classes: str) -> set[str]:
        """The things of these classes of SKOS, or of their subclasses."""
        below = defaultdict(list)
        for narrow, broad in self.links[_SUBCLASS]:
            below[broad].append(narrow)
        wanted = reached((_SKOS + name for name in classes), below.__getitem__)
        return {id for id, kind in self.links[_TYPE] if kind in wanted}

    def _starts(self, *properties: str) -> set[str]:
        return {start for name in properties for start, _ in self.links[_SKOS + name]}

    def _ends(self, *properties: str) -> set[str]:
        return {end for name in properties for _, end in self.links[_SKOS + name]}


def _id(term: Any) -> str:
    """A blank node's starts with `_:`. It could not be a tag."""
    return str(term) if type(term).__name__ == "BlankNode" else str(term.value)


def _site(uri: str) -> str:
    return uri.partition("//")[2].partition("/")[0]


def _triples(name: str, lines: Iterable[str], is_xml: bool) -> Iterator[tuple[Any, str, Any]]:
    try:
        from pyoxigraph import RdfFormat, parse
    except ImportError:
        raise missing_extra("skos", f"Reading {name}") from None
    content = io.BytesIO()
    for number, line in enumerate(lines):
        # The text is UTF-8 by now, whatever encoding it declares.
        content.write((line if number else _DECLARATION.sub("", line)).encode() + b"\n")
    form, title = (RdfFormat.RDF_XML, "RDF/XML") if is_xml else (RdfFormat.TURTLE, "Turtle")
    try:
        text = _plain_xml(content.getvalue()) if is_xml else content.getvalue()
        for triple in parse(text, form, lenient=True):
            if hasattr(triple.object, "value"):  # not a triple about a triple
                yield triple.subject, triple.predicate.value, triple.object
    except (SyntaxError, expat.ExpatError) as error:
        raise FirthError(f"{name} is not valid {title}: {error.args[0][:300]}. Mend it.") from error


def _plain_xml(text: bytes) -> bytes:
    """pyoxigraph takes XML that is cut short for whole, and knows only a part of DTDs' syntax."""
    expat.ParserCreate().Parse(text, True)
    if b"<!DOCTYPE" not in text:
        return text
    expanded = io.BytesIO()
    xml.sax.parseString(text, XMLGenerator(expanded, "utf-8"))
    return expanded.getvalue()
