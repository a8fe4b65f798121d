"""Reads pages while a worker still has them decoded, where the second pass is likely to want it.

That pass goes by the scores of the whole stream, and a worker sees only its own task. So this is a
guess, which changes no result: the pass ignores what it does not want, and reads what is missing.
"""

from collections.abc import Sequence
from itertools import count

from pss_fast.pages import PageRef
from pss_fast.splitting.cues import text_evidence
from pss_fast.splitting.record import Guess, PageRecord
from pss_fast.splitting.second_pass import PagewisePass, Printed, SecondPass


class ReadAhead:
    """Makes the second pass over the pages of one task, as if they were a whole stream."""

    def __init__(self, second_pass: SecondPass, pages_per_call: int) -> None:
        self._pass, self._count = PagewisePass(second_pass, pages_per_call), 0
        self._after: list[tuple[int, PageRecord, bool]] = []  # each printed page, and if it is read

    def add(self, refs: Sequence[PageRef], records: Sequence[PageRecord]) -> None:
        pages = map(Printed, count(self._count), records, refs)
        self._count += len(refs)
        self._note(self._pass.add([page for page in pages if page.record.is_printed]))

    def with_guesses(self, records: list[PageRecord]) -> list[PageRecord]:
        """Returns the task's records, with a guess for each that was read or follows one."""
        self._note(self._pass.finish())
        guessed, previous, previous_is_read = list(records), None, False
        for index, page, is_read in self._after:
            if is_read or previous_is_read:
                evidence = text_evidence(previous.text, page.text) if previous else None
                guessed[index] = records[index]._replace(
                    guess=Guess(page if is_read else None, evidence)
                )
            previous, previous_is_read = page, is_read
        return guessed

    def _note(self, pages: list[Printed]) -> None:
        """Keeps no reference, and so no picture."""
        self._after += ((page.number, page.record, page.is_read) for page in pages)
