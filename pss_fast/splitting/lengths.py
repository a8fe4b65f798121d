"""Finds the best cuts that keep every document within a least and a greatest length."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple


class _Score(NamedTuple):
    """How good a choice of cuts is. The first field decides, and the second breaks ties."""

    minus_misfits: int  # the documents of a wrong length, as a negative number
    gain: float


def cut_within_lengths(
    gains: Sequence[float], places: Sequence[int], least: int, most: int
) -> list[int]:
    """Returns the chosen cuts, as indexes of `places`, beginning with 0.

    `places` rise from the start to the end, and a cut at each but the last gains so much. Where
    nothing fits, as few documents as can be are too short. One is too long only if it has no place
    for a cut.
    """
    best, before = [_Score(0, 0.0)], [0]
    # The earlier cuts that could begin a document of a right length, and of any up to `most`.
    fitting: deque[int] = deque()
    near: deque[int] = deque()

    def offer(queue: deque[int], cut: int) -> None:
        while queue and best[queue[-1]] < best[cut]:
            queue.pop()
        queue.append(cut)

    waiting = 0
    for end in range(1, len(places)):
        offer(near, end - 1)
        while waiting < end and places[end] - places[waiting] >= least:
            offer(fitting, waiting)
            waiting += 1
        for queue in (fitting, near):
            while queue and places[end] - places[queue[0]] > most:
                queue.popleft()
        start = near[0] if near else end - 1
        score = _Score(best[start].minus_misfits - 1, best[start].gain)
        if fitting and best[fitting[0]] >= score:
            start, score = fitting[0], best[fitting[0]]
        best.append(score._replace(gain=score.gain + (gains[end] if end < len(gains) else 0)))
        before.append(start)

    cuts = [before[-1]]
    while cuts[-1]:
        cuts.append(before[cuts[-1]])
    return cuts[::-1]
