"""Defines the requests' options and the responses. The OpenAPI document is made from these."""

from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, Json

from pss_fast.errors import Code
from pss_fast.service.http.exchange import ID_HEADER, LONGEST_ID
from pss_fast.service.http.refusals import HttpCode, status_of

# A failure of the model is the server's own, and reaches a client as `server_error`.
_CODES = [code for code in (*get_args(HttpCode), *get_args(Code)) if code != "model"]


class SplitOptions(BaseModel):
    """The options of one request.

    One that is not given is as in the profile. Patterns can be set only on the server.
    """

    model_config = ConfigDict(extra="forbid")

    profile: str | None = Field(None, description="The name of one of the server's job profiles")
    output: Literal["manifest", "zip"] | None = Field(
        None, description="zip holds the documents and the manifest. Default: by `Accept`"
    )
    name: str | None = Field(None, description="The file's name, which begins those in the ZIP")
    count: int | None = Field(None, description="The number of documents, if known")
    join: bool | None = Field(None, description="The form's files, in order, are one stream")
    separators: bool | None = None
    patch_codes: str | None = Field(None, description="Some of 1,2,3,4,6,T", max_length=64)
    black_separators: bool | None = None
    blank_separators: bool | None = None
    colour_separators: bool | None = None
    printed_separators: bool | None = None
    only_separators: bool | None = None
    fixed_pages: int | None = None
    min_pages: int | None = None
    max_pages: int | None = None
    blanks: Literal["keep", "trim", "drop"] | None = None
    duplex: bool | None = None
    two_pass: Literal["reversed", "in-order", "off"] | None = None
    format: Literal["pdf", "tiff"] | None = Field(None, description="Of the documents in the ZIP")
    bookmarked: bool | None = None
    index: bool | None = None
    date_order: Literal["dmy", "mdy", "off"] | None = None
    upright: bool | None = None
    searchable: bool | None = Field(None, description="Of the documents in the ZIP")
    language: str | None = Field(None, description="For searchable, such as deu+eng")
    metadata: Json[dict[str, str]] | None = Field(
        None, description="A JSON object of texts, for each PDF's document information"
    )


class ManifestDocument(BaseModel):
    pages: list[int] = Field(description="Counted from 1")
    confidence: float
    file: str | None = Field(description="Its name in the ZIP")
    barcode: str | None = None
    template: str | None = None
    template_confidence: float | None = None
    class_name: str | None = Field(None, alias="class")
    class_confidence: float | None = None
    fields: dict[str, str | None] | None = None
    reasons: dict[str, str] | None = Field(None, description="Why a field or a tag has no value")


class ManifestPage(BaseModel):
    page: int
    role: Literal["content", "blank", "separator", "unreadable"]
    start_probability: float
    doubtful: bool
    reasons: list[str]
    barcode: str | None = None
    template: str | None = None
    rotation: int | None = Field(None, description="With upright: degrees, clockwise")
    left_out: bool = False
    source: str | None = Field(None, description="In a joined stream, the name of its file")
    source_page: int | None = Field(None, description="Its number in that file")


class ManifestSource(BaseModel):
    name: str
    first_page: int
    page_count: int
    fingerprint: str


class Manifest(BaseModel):
    format: int
    source: str
    fingerprint: str
    page_count: int
    model: str
    weights: str = Field(description="A digest of the model's files")
    method: str
    device: str
    settings: dict[str, Any]
    split_at: str = Field(json_schema_extra={"format": "date-time"})
    documents: list[ManifestDocument]
    checksum: str
    starts_as_split: list[int] = Field(description="Each document's first page, before any review")
    order: list[int] | None = None
    pages: list[ManifestPage]
    warnings: list[str]
    sources: list[ManifestSource] | None = Field(None, description="The files that were joined")
    written_at: str | None = Field(None, description="In a ZIP: the time at which it was written")


class Problem(BaseModel):
    error: str = Field(description="The cause, in one line")
    code: str = Field(description="The cause, for programs", json_schema_extra={"enum": [*_CODES]})


class Status(BaseModel):
    status: str
    model: str
    device: str


_BINARY = {"type": "string", "format": "binary"}
_PROBLEMS = {
    400: "The request is malformed, or holds no file",
    401: "The token is missing or wrong",
    408: "The upload has stalled",
    413: "The body is over the limit",
    415: "The body is compressed",
    422: "The file cannot be read, or an option is impossible",
    429: "The queue is full",
    500: "The server's model or disk has failed",
    503: "The server is stopping",
    507: "The server's disk is full",
}
_ID = {
    "description": f"The client's own, if it is printable ASCII of up to {LONGEST_ID} characters",
    "schema": {"type": "string"},
}


def responses(*refusals: int, **success: Any) -> dict[int | str, dict[str, Any]]:
    """Describes a route's responses for OpenAPI: its success, and refusals of these statuses."""
    described = {200: success}
    for status in refusals:
        codes = ", ".join(f"`{code}`" for code in _CODES if status_of(code) == status)
        described[status] = {"model": Problem, "description": f"{_PROBLEMS[status]}: {codes}"}
    return {status: {**one, "headers": {ID_HEADER: _ID}} for status, one in described.items()}


SPLIT_RESPONSES = responses(
    *_PROBLEMS, model=Manifest, content={"application/zip": {"schema": _BINARY}}
)
METRICS_RESPONSES = responses(401, content={"text/plain": {"schema": {"type": "string"}}})


def with_request_id(*parameters: dict[str, Any]) -> dict[str, Any]:
    """Describes a route's parameters for OpenAPI: these, and the header that every route takes."""
    return {"parameters": [*parameters, {"name": ID_HEADER, "in": "header", **_ID}]}


def split_request() -> dict[str, Any]:
    """Describes the request for OpenAPI.

    The route reads the request itself, so that it can refuse one before its body has come.
    """
    options = SplitOptions.model_json_schema()["properties"]
    fields = {"file": _BINARY, "password": {"type": "string"}, **options}
    form = {"type": "object", "required": ["file"], "properties": fields}
    return {
        **with_request_id(
            *({"name": name, "in": "query", "schema": schema} for name, schema in options.items()),
            {"name": "X-PDF-Password", "in": "header", "schema": {"type": "string"}},
        ),
        "requestBody": {
            "required": True,
            "description": "A PDF, a TIFF or an image; with `join`, a form may hold several",
            "content": {
                "application/octet-stream": {"schema": _BINARY},
                "multipart/form-data": {"schema": form},
            },
        },
    }
