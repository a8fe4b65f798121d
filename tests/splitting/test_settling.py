"""Streams are written as letters, as in test_cuts. ? is unreadable, * has a sticker, and ~ is blank
but for show-through. c is empty coloured paper, and t is tinted.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pss_fast import OptionError, Rules
from pss_fast.splitting import settling
from pss_fast.splitting.cuts import Cuts
from pss_fast.splitting.marks import COLOURED, SHOW_THROUGH, TINTED, Mark
from pss_fast.splitting.scoring import PageScore
from pss_fast.splitting.segmentation import assemble
from pss_fast.splitting.settling import Settler

CHANCES = {"S": 0.99, "s": 0.6, "f": 0.01, "g": 0.4}
ROLES = dict.fromkeys("_|~ct", "blank") | {"?": "unreadable"}
MARKS = {
    "|": Mark("separator", "sheet"),
    "1": Mark("barcode", "code", "1"),
    "~": SHOW_THROUGH,
    "c": COLOURED,
    "t": TINTED,
    "*": Mark("sticker", "sticker"),
}
RULES = st.builds(
    lambda cutting, **more: Rules(**cutting, **more),
    st.sampled_from([{}, {}, {"only_separators": True}, {"fixed_pages": 2}, {"fixed_pages": 4}]),
    duplex=st.booleans(),
    blank_separators=st.booleans(),
    colour_separators=st.just(True),  # which changes nothing without c or t
    blanks=st.sampled_from(["keep", "trim", "drop"]),
)


def page(letter):
    return PageScore(ROLES.get(letter, "content"), CHANCES.get(letter, 0.0), ()), MARKS.get(letter)


def at_once(stream, rules):
    scores = [page(letter)[0] for letter in stream]
    marks = {index: MARKS[letter] for index, letter in enumerate(stream) if letter in MARKS}
    cuts = Cuts(scores, np.array([s.start_probability >= 0.5 for s in scores]), marks, rules)
    return assemble(cuts, marks, range(len(stream)), 0.9)


@settings(max_examples=1500)
@given(st.text("Ssfg___||1*?~ct", min_size=1, max_size=24), RULES)
def test_page_by_page_gives_what_the_whole_stream_gives(stream, rules):
    settler = Settler(rules, 0.5, 0.9)
    found = [document for letter in stream for document in settler.add(*page(letter))]
    found += settler.finish()
    documents, results = at_once(stream, rules)
    assert [(d.pages, d.barcode) for d in found] == [(d.pages, d.barcode) for d in documents]
    for settled, document in zip(found, documents, strict=True):
        assert settled.results == [results[number - 1] for number in document.pages]
        if not (rules.fixed_pages or any(result.role == "separator" for result in results)):
            assert settled.confidence == document.confidence


@pytest.mark.parametrize(
    ("stream", "rules", "expected"),
    [
        ("Sf_SfS", {}, "...1.1"),
        ("Sf|_f1", {}, "..1..1"),
        ("S_S_fS", {"duplex": True}, "...1.."),
        ("SSS|S", {"only_separators": True}, "...1."),
        ("fffff", {"fixed_pages": 2}, "..1.1"),
        ("f_f__f", {"blank_separators": True}, ".1.1.."),
        ("f_f___f", {"blank_separators": True, "duplex": True}, ".....1."),
    ],
)
def test_a_document_comes_with_the_page_that_settles_it(stream, rules, expected):
    settler = Settler(Rules(**rules), 0.5, 0.9)
    assert "".join(str(len(settler.add(*page(letter))) or ".") for letter in stream) == expected


@pytest.mark.parametrize(
    ("stream", "rules", "documents", "doubts"),
    [
        ("_f__f_", {"blank_separators": True}, "f f", []),
        ("f~f_f", {"blank_separators": True}, "f~f f", [2]),
        ("f_~_f", {"blank_separators": True, "blanks": "drop"}, "f ~ f", [3]),
        ("f__f__f__", {"blank_separators": True, "duplex": True}, "f__f f__", []),
        ("f__~f_", {"blank_separators": True, "duplex": True}, "f__~f_", [3]),
        ("f_fcftf~", {"colour_separators": True}, "f_f ftf~", [6]),
        ("fcc_ftcf", {"colour_separators": True, "duplex": True}, "fc ftcf", [7]),
    ],
)
def test_which_empty_sheets_separate(stream, rules, documents, doubts):
    found, results = at_once(stream, Rules(**rules))
    assert " ".join("".join(stream[n - 1] for n in d.pages) for d in found) == documents
    assert [result.page for result in results if result.doubtful] == doubts


@pytest.mark.parametrize(
    ("pattern", "rules"),
    [
        ("Sf", {}),
        ("|_f", {}),
        ("_S", {"duplex": True}),
        ("|f", {"duplex": True}),
        ("f", {}),
        ("|", {}),
        ("f_", {"blank_separators": True}),
        ("f___", {"blank_separators": True, "duplex": True}),
        ("fS", {"duplex": True}),
    ],
)
def test_the_work_grows_only_with_the_stream(monkeypatch, pattern, rules):
    looked_at = []

    def counting(scores, *arguments, **options):
        looked_at.append(len(scores))
        return Cuts(scores, *arguments, **options)

    monkeypatch.setattr(settling, "Cuts", counting)
    settler = Settler(Rules(**rules), 0.5, 0.9)
    for letter in pattern * 300:
        settler.add(*page(letter))
    assert max(looked_at, default=0) <= 8


@pytest.mark.parametrize(
    "rules",
    [
        {"min_pages": 2},
        {"max_pages": 2},
        {"two_pass": "reversed"},
        {"start_barcode": ".", "barcode_changes": True},
    ],
)
def test_rules_that_need_the_whole_stream_are_refused(rules):
    with pytest.raises(OptionError, match="needs the whole stream"):
        Settler(Rules(**rules), 0.5, 0.9)
