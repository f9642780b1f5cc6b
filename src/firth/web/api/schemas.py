"""The requests and replies of firth's own routes."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from firth.web.fields import WHOLE, Score

Item = TypeVar("Item")

LONGEST_EXPLAINED = 50_000
LONGEST_TITLE = 1_000
MOST_EXPLAINED = 20

Language = Annotated[
    str, Field(max_length=40, description="The language of the tags' names, if they have it.")
]
Tag = Annotated[str, Field(description="The tag as the training documents had it: its id.")]
Label = Annotated[str | None, Field(description="Its name. Only a tagger with labels gives it.")]


class Model(BaseModel):
    id: str = Field(description="Its name in the other routes.")
    kind: Literal["tagger", "vectors", "counts"] = Field(description="What it is.")
    description: str = Field(description="Its size, in words.")
    modified: datetime = Field(description="When the file that was loaded was written.")
    stale: bool = Field(description="The file has changed, and could not be loaded.")
    examples: list[str] = Field(description="A few words that the model knows.")
    question: list[str] = Field(
        description="Words to try: `a`, `b` and `c` of an analogy, or `a` and `b` of a ratio."
    )
    languages: list[str] = Field([], description="Those of a tagger's names, the usual one first.")
    fields: list[str] = Field([], description="The names of a tagger's feature fields.")


class Models(BaseModel):
    models: list[Model] = Field(description="Taggers, then vectors, then counts.")


class ToExplain(BaseModel):
    text: Annotated[str, Field(max_length=LONGEST_EXPLAINED, description="The text to tag."), WHOLE]
    title: Annotated[str, Field(max_length=LONGEST_TITLE, description="Its title."), WHOLE] = ""
    fields: dict[str, Annotated[str, WHOLE]] = Field(
        {}, max_length=100, description="The text's values in the tagger's feature fields."
    )
    k: int = Field(5, ge=1, le=MOST_EXPLAINED, description="How many tags.")
    threshold: float = Field(0, ge=0, le=1, description="The lowest score to keep.")
    language: Annotated[Language, WHOLE] = ""
    precision: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The share of accepted tags that must be right. It adds `acceptance`.",
    )


class Place(BaseModel):
    field: Literal["title", "text"] = Field(description="Which of the two it is in.")
    start: int = Field(description="Its first character, counted from 0 in Unicode code points.")
    end: int = Field(description="The character after its last.")


class Evidence(BaseModel):
    word: str = Field(description="A word, or two with a space between; or what the part is.")
    weight: float = Field(description="What it adds to `logit`. Below 0, it is against the tag.")
    kind: str = Field(description="`word`, or the kind of a part that is not one.")
    places: list[Place] = Field(description="Where it stands, if anywhere.")


class Explained(BaseModel):
    tag: Tag
    label: Label = None
    notation: str | None = Field(None, description="Its code in the labels, if it has one.")
    score: Score
    calibrated: bool = Field(
        True, description="If false, `score` only orders the tags, as for a very long text."
    )
    logit: float = Field(description="The tag's log-odds: `bias` plus every `weight`.")
    bias: float = Field(description="The tag's log-odds before any evidence is counted.")
    evidence: list[Evidence] = Field(description="The highest weight first.")


class Acceptance(BaseModel):
    tags: list[str] = Field(description="The tags to accept unread. With none, see `reason`.")
    reason: Literal["sure", "unsure", "unfamiliar", "untested", "none"] = Field(
        description="An `unfamiliar` text is unlike the training documents. "
        "An `untested` tagger has no held-out documents. `none` accepts that no tag fits."
    )
    promised: bool = Field(description="Enough held-out documents vouch for the precision.")


class Explanations(BaseModel):
    suggestions: list[Explained] = Field(description="Best first.")
    acceptance: Acceptance | None = Field(
        None, description="What `firth tags apply` decides at the `precision` that was asked for."
    )


class Missing(BaseModel):
    word: str = Field(description="As it was asked for.")
    spellings: list[str] = Field(description="The model's words that are spelled most like it.")


class WordResults(BaseModel, Generic[Item]):
    results: list[Item] = Field(description="Empty if the model can't answer.")
    unknown: str | None = Field(
        description="Why there are no results, with the nearest spellings of an unknown word."
    )
    missing: Missing | None = Field(description="The first word that the model lacks.")
    notes: list[str] = Field(description="How a word was read, where that was not as typed.")


class WordTag(BaseModel):
    tag: Tag
    label: Label = None
    share: float = Field(description="The part of the word's documents that have the tag.")
    pmi: float = Field(
        description="Pointwise mutual information: the logarithm of how many times more often "
        "than by chance the two go together."
    )


class Neighbour(BaseModel):
    word: str = Field(description="A word of the vectors.")
    cosine: float = Field(description="How alike it is to what was asked for, from -1 to 1.")
    forms: list[str] = Field([], description="With `fold`: its other forms, commonest first.")


class Point(Neighbour):
    x: float = Field(description="Its place across the map.")
    y: float = Field(description="Its place down the map.")


class Ratio(BaseModel):
    word: str = Field(description="The probe.")
    log_ratio: float = Field(
        description="The logarithm of P(word | a) / P(word | b). Above 0, it leans to `a`."
    )
    difference: float = Field(description="P(word | a) - P(word | b).")
    count: int = Field(description="How often the word occurs in the corpus.")
    estimated: bool = Field(description="The word never stands near one of the two.")
    low: float | None = Field(description="The low end of `log_ratio`'s 95% interval, if any.")
    high: float | None = Field(description="Its high end, if the counts set one.")
