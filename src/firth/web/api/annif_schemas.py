"""The requests and replies of Annif's API."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from firth.corpus.document import MAX_TAG_LENGTH
from firth.web.fields import WHOLE, Score, Text

MOST_DOCUMENTS = 32
MOST_FIELDS = 100

Metadata = Annotated[
    Annotated[dict[str, Text], Field(max_length=MOST_FIELDS, fail_fast=True)] | None,
    Field(description="`title`, and any feature fields."),
]
DocumentId = Annotated[Text | None, Field(description="Your own name for the document.")]


class ApiInfo(BaseModel):
    title: str = Field(description="Always `firth`.")
    version: str = Field(description="The version of firth.")


class Backend(BaseModel):
    backend_id: str = Field(description="`firth-`, then the tagger's method.")


class Vocab(BaseModel):
    vocab_id: str = Field(description="The tagger's name.")
    languages: list[str] = Field(description="Those that the tags have names in.")
    size: int = Field(description="How many tags.")
    loaded: bool = Field(description="Always true.")


class Vocabs(BaseModel):
    vocabs: list[Vocab] = Field(description="One for each tagger.")


class Project(BaseModel):
    project_id: str = Field(description="The tagger's name.")
    name: str = Field(description="The same.")
    language: str = Field(description="The server's `--language`, or the labels', or `en`.")
    backend: Backend = Field(description="How the tagger works.")
    vocab: Vocab = Field(description="Its tags.")
    vocab_language: str = Field(description="The language of the tags' names, unless you ask.")
    is_trained: bool = Field(description="Always true.")
    modification_time: datetime = Field(description="When the tagger's file was written.")


class Projects(BaseModel):
    projects: list[Project] = Field(description="One for each tagger.")


class SuggestParameters(BaseModel):
    limit: int = Field(10, ge=0, le=2**31 - 1, description="The most results to give.")
    threshold: float = Field(0, ge=0, le=1, description="The lowest score to keep.")
    language: str = Field("", description="The labels' language: the project's, or its vocab's.")


class SuggestForm(SuggestParameters):
    text: str = Field(description="The text to tag.")
    metadata_title: str = Field(
        "", description="The title. A tagger's feature field NAME is sent as metadata_NAME."
    )


class BatchDocument(BaseModel):
    text: Text = Field(description="The text to tag.")
    document_id: DocumentId = None
    metadata: Metadata = None


class SuggestBatch(BaseModel):
    documents: list[BatchDocument] = Field(max_length=MOST_DOCUMENTS, description="What to tag.")


class Subject(BaseModel):
    uri: Annotated[str, Field(min_length=1, max_length=MAX_TAG_LENGTH), WHOLE] = Field(
        description="A tag, or its `uri` as `suggest` gives it."
    )
    label: Text | None = Field(None, description="It is ignored.")


class LearnDocument(BaseModel):
    text: Text | None = Field(None, description="Without it, the document is skipped.")
    subjects: list[Subject] | None = Field(None, description="Its tags. With none, it is skipped.")
    document_id: DocumentId = None
    metadata: Metadata = None


class Result(BaseModel):
    uri: str = Field(description="The tag if it is a URI; else `urn:firth:tag:` and the tag.")
    label: str = Field(description="The tag's name, or the tag if it has none.")
    notation: str | None = Field(description="The tag's code in the labels, if it has one.")
    score: Score


class Results(BaseModel):
    results: list[Result] = Field(description="Best first.")


class DocumentResults(Results):
    document_id: str | None = Field(description="As it was sent.")
