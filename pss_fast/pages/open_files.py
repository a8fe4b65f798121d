"""Limits how many PDFs a process has open, since a joined stream can have thousands."""

import weakref
from typing import Protocol

_MOST_OPEN = 64


class Reopenable(Protocol):
    def close_if_idle(self) -> None: ...


class OpenFiles:
    """Closes the file that was used longest ago, when too many are open.

    It takes no lock, which a fork could catch held. Each step on its dictionary is atomic.
    """

    def __init__(self) -> None:
        self._by_last_use: dict[int, weakref.ref[Reopenable]] = {}

    def note_use(self, file: Reopenable) -> None:
        self.note_closed(file)
        self._by_last_use[id(file)] = weakref.ref(file)
        if len(self._by_last_use) <= _MOST_OPEN:
            return
        for key, reference in list(self._by_last_use.copy().items())[:-_MOST_OPEN]:
            if (oldest := reference()) is None:
                self._by_last_use.pop(key, None)
            else:
                oldest.close_if_idle()

    def note_closed(self, file: Reopenable) -> None:
        self._by_last_use.pop(id(file), None)
