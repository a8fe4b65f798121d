"""Writes the access log: one line of JSON for each request."""

import json
import logging
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from pss_fast.errors import OptionError, OutputError, cause

if TYPE_CHECKING:
    from pss_fast.service.http.exchange import Exchange

LogTarget = str | os.PathLike[str] | TextIO
_LONGEST_TEXT = 200
# A client's mistake can put the query, or a whole URL with its credentials, into the path.
_QUERY = re.compile(r"[?&;#=:].*", re.DOTALL)

log = logging.getLogger(__name__)


class AccessLog:
    """Appends to an open text file or to a path. That is opened for each line, for rotation."""

    def __init__(self, target: LogTarget, token: str | None) -> None:
        self._target = Path(target).absolute() if isinstance(target, str | os.PathLike) else target
        self._token, self._is_failing = token, False
        try:
            self._append("")
        except (OSError, ValueError) as error:
            raise OutputError(f"cannot write the access log {target}: {cause(error)}") from error
        except (TypeError, AttributeError) as error:
            raise OptionError("the access log must be a path or an open text file") from error

    def write(self, exchange: "Exchange") -> None:
        """Adds the request's line. A failure costs only that line, and is logged once in a row."""
        entry = {
            "time": exchange.began_at.isoformat(timespec="milliseconds"),
            "request_id": self._without_token(exchange.request_id),
            "method": exchange.method[:_LONGEST_TEXT],
            "path": self._without_token(_QUERY.sub("", exchange.path))[:_LONGEST_TEXT],
            "status": exchange.status,
            "code": exchange.code,
            "seconds": round(exchange.seconds, 4),
            "pages": exchange.pages,
            "documents": exchange.documents,
            "doubts": exchange.doubts,
            "profile": exchange.profile,
        }
        try:
            self._append(json.dumps(entry) + "\n")
            self._is_failing = False
        except (OSError, ValueError) as error:
            if not self._is_failing:
                log.error("the access log is losing lines: %s", cause(error))
            self._is_failing = True

    def _without_token(self, text: str) -> str:
        return text.replace(self._token, "[token]") if self._token else text

    def _append(self, text: str) -> None:
        if isinstance(self._target, Path):
            with self._target.open("a", encoding="ascii") as file:
                file.write(text)
        else:
            self._target.write(text)
            self._target.flush()
