"""The requests and replies of firth's own routes."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from firth.web.fields import WHOLE

Item = TypeVar("Item")

LONGEST_EXPLAINED = 50_000
LONGEST_TITLE = 1_000
MOST_EXPLAINED = 20

Language = Annotated[
    str, Field(max_length=40, description="The language of the tags' names, if they have it.")
]


class Health(BaseModel):
    status: Literal["ok"]
    token_required: bool


class Model(BaseModel):
    id: str
    kind: Literal["tagger", "vectors", "counts"]
    description: str
    modified: datetime
    stale: bool = Field(description="The file has changed, and could not be loaded.")
    examples: list[str] = Field(description="A few words that the model knows.")
    languages: list[str] = Field([], description="Those of a tagger's names, the usual one first.")


class Models(BaseModel):
    models: list[Model]


class ToExplain(BaseModel):
    text: Annotated[str, Field(max_length=LONGEST_EXPLAINED), WHOLE]
    title: Annotated[str, Field(max_length=LONGEST_TITLE), WHOLE] = ""
    fields: dict[str, Annotated[str, WHOLE]] = Field(
        {}, max_length=100, description="The text's values in the tagger's feature fields."
    )
    k: int = Field(5, ge=1, le=MOST_EXPLAINED, description="How many tags.")
    threshold: float = Field(0, ge=0, le=1, description="The lowest score to keep.")
    language: Annotated[Language, WHOLE] = ""


class Place(BaseModel):
    """The characters from `start` up to `end`, counted in Unicode code points."""

    field: Literal["title", "text"]
    start: int
    end: int


class Evidence(BaseModel):
    word: str = Field(description="A word, or two with a space between; or what the part is.")
    weight: float
    kind: str = Field(description="`word`, or the kind of a part that is not one.")
    places: list[Place]


class Explained(BaseModel):
    """`bias` plus the weights of `evidence`, which come highest first, is `logit`."""

    tag: str
    label: str | None = Field(None, description="Its name. Only a tagger with labels gives it.")
    notation: str | None = None
    score: float
    logit: float
    bias: float
    evidence: list[Evidence]


class Explanations(BaseModel):
    suggestions: list[Explained] = Field(description="Best first.")


class Found(BaseModel, Generic[Item]):
    results: list[Item]
    unknown: str | None = Field(
        description="Why there are no results, with the nearest spellings of an unknown word."
    )


class WordTag(BaseModel):
    tag: str
    label: str | None = Field(None, description="Its name. Only a tagger with labels gives it.")
    share: float = Field(description="The part of the word's documents that have the tag.")
    pmi: float


class Neighbour(BaseModel):
    word: str
    cosine: float


class Point(Neighbour):
    x: float
    y: float


class Ratio(BaseModel):
    """`log_ratio` and `difference` are positive when the word goes with `a`."""

    word: str
    log_ratio: float
    difference: float
    count: int
    estimated: bool = Field(description="The word never stands near one of the two.")
