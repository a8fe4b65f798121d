"""What a batch and a watch folder need to work on several streams at once."""

import threading
from contextlib import nullcontext
from typing import Any

from pss_fast.files.staging import Staging
from pss_fast.pages import Stream
from pss_fast.pages.parallel import workers_for
from pss_fast.runtime.cancellation import current_scope
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.output.documents import DocumentWriter
from pss_fast.splitting.segmentation import Segmentation
from pss_fast.splitting.splitter import Splitter

_MOST_STREAMS = 64
_LONG_STREAM = 500  # pages
_SECONDS_BETWEEN_CHECKS = 0.05


class Turn:
    """A stream's place in the order of the inputs, for steps that must keep that order."""

    def __init__(self, earlier: list[threading.Event]) -> None:
        self._earlier, self.ended = earlier, threading.Event()

    def wait(self) -> None:
        """Waits until all earlier streams have ended, or the work is cancelled."""
        for ended in self._earlier:
            while not ended.wait(_SECONDS_BETWEEN_CHECKS):
                current_scope().check()


class InFlight:
    """The streams that one splitter has in hand, each on a thread of its own."""

    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter
        # Enough to fill the workers while some streams wait for the disk.
        self.limit = min(2 * splitter.workers.threads + 1, _MOST_STREAMS)
        self._unended: list[threading.Event] = []
        self._long_stream = threading.Lock()

    def next_turn(self) -> Turn:
        """Returns the next stream's turn. Its thread sets `ended`, whatever happens."""
        earlier = [ended for ended in self._unended if not ended.is_set()]
        turn = Turn(earlier)
        self._unended = [*earlier, turn.ended]
        return turn

    def split(self, stream: Stream, **options: Any) -> Segmentation:
        """Calls `Splitter.split`, but for one long stream at a time.

        A long one fills the workers alone, and each change between two would cost them an open.
        """
        with self._long_stream if len(stream.pages) >= _LONG_STREAM else nullcontext():
            return self.splitter.split(stream, **options)

    def writer(self, stream: Stream, destination: Destination, staging: Staging) -> DocumentWriter:
        """Returns the writer that stages this stream's documents."""
        workers = workers_for(stream, self.splitter.workers)
        return DocumentWriter(stream, destination, workers, staging.file)
