"""Finds strips that were scanned twice. Each would be its own strongest rival."""

import numpy as np

from pss_fast.shreds.model import Edges
from pss_fast.shreds.seams import BLOCK

_SHIFTS = range(-3, 4)
_SAME_OUTLINE = 0.8  # a correlation
_SAME_LINES = 0.8  # shared, of those that either has
_STRAIGHT = 0.2  # pixels; an edge that strays less is no fingerprint


def find_copies(edges: Edges) -> set[int]:
    """By the bumps of both edges and by the lines, since print alone repeats on forms."""
    count = len(edges.outlines) // 2
    outlines = edges.outlines / np.maximum(edges.outlines.std(1, keepdims=True), _STRAIGHT)
    outlines = outlines.reshape(count, 2, -1) / np.float32(np.sqrt(outlines[:2].size))
    copies = set()
    for start in range(0, count, BLOCK):
        own = np.arange(start, min(start + BLOCK, count))
        for is_turned in False, True:
            for shift in _SHIFTS:
                block = outlines[own, ::-1] if is_turned else outlines[own]
                # A strip that lies lower has its right edge lower, and its left edge higher.
                block = np.hstack([np.roll(block[:, 0], -shift, 1), np.roll(block[:, 1], shift, 1)])
                likeness = block @ outlines[: own[-1]].reshape(own[-1], block.shape[1]).T
                for row, other in np.argwhere(likeness > _SAME_OUTLINE).tolist():
                    lines = np.roll(edges.lines[2 * own[row] + (not is_turned)], shift)
                    rival = edges.lines[2 * other + 1]
                    if (
                        other < own[row]
                        and (lines & rival).sum() >= _SAME_LINES * (lines | rival).sum()
                    ):
                        copies.add(int(own[row]))
    return copies
