"""What brings each strip to the working scale. A file's own dpi is too often wrong."""

import numpy as np

from pss_fast.shreds.bands import ROWS
from pss_fast.shreds.strip import Strip

_ALIKE = 1.08  # the lengths of one resolution, with A4 and letter among them


def working_scales(strips: list[Strip]) -> list[float]:
    """The commonest length is a sheet's. Another is a torn strip's, or another resolution's."""
    lengths, widths = np.array([(strip.length, strip.width) for strip in strips]).T
    scales = np.zeros(len(strips))
    known: list[tuple[float, float]] = []  # a scale, and the usual width of its strips
    while len(free := np.flatnonzero(scales == 0)):
        ordered = np.sort(lengths[free])
        counts = np.searchsorted(ordered, ordered * _ALIKE, "right") - np.arange(len(ordered))
        least = ordered[counts.argmax()]
        alike = free[(lengths[free] >= least) & (lengths[free] <= least * _ALIKE)]
        own, width = ROWS / np.median(lengths[alike]), np.median(widths[alike])
        scales[alike] = own
        if known:
            # One shredder cuts one width, so the right scale gives that width.
            choices = np.array([own, *(scale for scale, _ in known)])
            misfits = np.abs(np.log(choices * width / (known[0][0] * known[0][1])))
            scales[alike] = choices[misfits.argmin()]
        if scales[alike[0]] == own:
            known.append((own, width))
    return list(scales)
