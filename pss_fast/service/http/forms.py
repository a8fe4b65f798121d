"""Parses a multipart form as it arrives, and writes each file straight to the disk.

Starlette's parser would keep every file in memory or open, and a form can hold thousands.
"""

from contextlib import suppress
from pathlib import Path
from typing import IO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from pss_fast.pages.limits import MAX_PAGES
from pss_fast.service.http.refusals import Refusal
from pss_fast.service.http.spool import upload_path

_MAX_FIELDS, _MAX_FIELD_BYTES = 32, 4096


class Form:
    """The files and the fields of one form. Feed it the body with `write`, then call `finish`."""

    def __init__(self, content_type: str, folder: Path) -> None:
        self.files: list[tuple[str, Path]] = []  # each with the name that the client gave it
        self.fields: list[tuple[str, str]] = []
        self._folder, self._is_whole = folder, False
        self._file: IO[bytes] | None = None
        self._header, self._text = bytearray(), bytearray()  # of the header or field in hand
        self._disposition: dict[bytes, bytes] = {}
        if not (boundary := parse_options_header(content_type)[1].get(b"boundary")):
            raise _malformed("it has no boundary")
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": lambda data, a, b: _append(self._header, data[a:b]),
                    "on_header_value": lambda data, a, b: _append(self._text, data[a:b]),
                    "on_header_end": self._end_header,
                    "on_headers_finished": self._begin_content,
                    "on_part_data": self._add_content,
                    "on_part_end": self._end_part,
                    "on_end": self._end,
                },
            )
        except FormParserError as error:
            raise _malformed(error) from error

    def write(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError as error:
            raise _malformed(error) from error

    def finish(self) -> None:
        """Refuses a form without a file, or without its end, after which files may be missing."""
        if not self.files or self._file:
            raise Refusal(
                "no_file", "the multipart form has no whole file, in a part with a filename"
            )
        if not self._is_whole:
            raise _malformed("its last boundary is missing")

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._text))[1]
        self._header.clear()
        self._text.clear()

    def _begin_content(self) -> None:
        if b"filename" in self._disposition:
            if len(self.files) == MAX_PAGES:
                raise _malformed(f"it has over {MAX_PAGES:,} files")
            path = upload_path(self._folder, len(self.files))
            self.files.append((_decoded(self._disposition[b"filename"]), path))
            self._file = path.open("wb")
        elif len(self.fields) == _MAX_FIELDS:
            raise _malformed(f"it has over {_MAX_FIELDS} fields")

    def _add_content(self, data: bytes, start: int, end: int) -> None:
        if self._file:
            self._file.write(memoryview(data)[start:end])
        else:
            _append(self._text, data[start:end])

    def _end_part(self) -> None:
        if self._file:
            self._file.close()
        elif b"name" in self._disposition:
            self.fields.append((_decoded(self._disposition[b"name"]), _decoded(self._text)))
        else:
            raise _malformed("a part has no name")
        self._file, self._disposition = None, {}
        self._text.clear()

    def _end(self) -> None:
        self._is_whole = True


def _append(text: bytearray, more: bytes) -> None:
    text += more
    if len(text) > _MAX_FIELD_BYTES:
        raise _malformed(f"a field is over {_MAX_FIELD_BYTES} bytes; a file needs a filename")


def _decoded(text: bytes | bytearray) -> str:
    with suppress(UnicodeError):
        return text.decode()
    return text.decode("latin-1")


def _malformed(problem: object) -> Refusal:
    return Refusal("malformed", f"the multipart form is malformed: {problem}")
