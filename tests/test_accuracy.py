"""The default split of real streams must not get worse. docs/benchmarks/ has the full figures."""

import json

import pytest
from PIL import Image

import pss_fast
from pss_fast.pages import open_stream
from pss_fast.pages.magnify import read_at_dpi
from samples import labelled

# Wrong cuts as measured. Another processor rounds the int8 encoder's sums a little differently.
WRONG_CUTS = {
    "test/tobacco800": 13,
    "unseen/ar_ordinances": 7,
    "unseen/nl_wob_amsterdam": 3,
    "unseen/sensible_samples": 12,
}
SLACK = 2


@pytest.mark.parametrize("stream", WRONG_CUTS)
def test_wrong_cuts(data, splitter, stream):
    (result,) = pss_fast.evaluate(data / f"streams/{stream}.pdf", splitter=splitter).values()
    assert len(result.missed_at + result.extra_at) <= WRONG_CUTS[stream] + SLACK
    assert not result.unreadable_at


@pytest.mark.parametrize(("kind", "size"), [("Code39", (70, 15)), ("QRCode", (25, 25))])
def test_no_short_letter_with_a_label_is_left_out(data, splitter, kind, size):
    """benchmarks/separators.py labels all the pages. These are the emptiest first pages."""
    path = data / "streams/train/tobacco800.pdf"
    refs, documents = open_stream(path).pages, json.loads(path.with_suffix(".json").read_text())
    firsts = [refs[document["pages"][0] - 1] for document in documents["documents"]]
    emptiest = sorted(firsts, key=lambda ref: -read_at_dpi(ref, 8).mean())[:40]
    pictures = (Image.fromarray(read_at_dpi(ref, 200)) for ref in emptiest)
    result = splitter.split([labelled("PATCHT", kind, size, on, (0.9, 0.03)) for on in pictures])
    assert (result.left_out, len(result.documents)) == ([], 40)
