"""The rules, on streams written as letters.

S looks like a start, f follows, _ is blank, | is a separator, and a digit is a start barcode.
"""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pss_fast import InputError, OptionError, Rules
from pss_fast.splitting.cuts import Cuts
from pss_fast.splitting.marks import Mark
from pss_fast.splitting.scoring import PageScore

CHANCES = {"S": 0.99, "s": 0.6, "f": 0.01, "g": 0.4}


def decide(stream, count=None, **rules):
    roles = ["blank" if letter in "_|" else "content" for letter in stream]
    chances = np.array([CHANCES.get(letter, 0.0) for letter in stream])
    marks = {i: Mark("separator", "sheet") for i, letter in enumerate(stream) if letter == "|"}
    marks |= {i: Mark("barcode", "code", c) for i, c in enumerate(stream) if c.isdigit()}
    scores = [PageScore(role, chance, ()) for role, chance in zip(roles, chances, strict=True)]
    return Cuts(scores, chances >= 0.5, marks, Rules(**rules), count)


def shown(stream, **options):
    return " ".join("".join(stream[i] for i in d) for d in decide(stream, **options).documents())


@pytest.mark.parametrize(
    ("stream", "options", "expected"),
    [
        ("Sf|fS", {}, "Sf f S"),
        ("|S||f|", {}, "S f"),
        ("S_|_|_S_", {}, "S_ _S_"),
        ("|_", {}, ""),
        ("__", {}, "__"),
        ("__", {"blanks": "drop"}, ""),
        ("_S_f_S_", {"blanks": "trim"}, "S_f S"),
        ("_S_f_S_", {"blanks": "drop"}, "Sf S"),
        ("SSS|SS", {"only_separators": True}, "SSS SS"),
        ("Sf1S2", {"only_separators": True}, "Sf 1S 2"),
        ("|_1f1", {}, "_1f 1"),
        ("1f1S2", {"start_barcode": ".", "barcode_changes": True}, "1f1 S 2"),
        ("1S1S|1", {"start_barcode": ".", "barcode_changes": True}, "1S1 S 1"),
        ("1_1", {"start_barcode": ".", "barcode_changes": True, "blank_separators": True}, "1 1"),
        ("1f12", {"start_barcode": ".", "barcode_changes": True, "duplex": True}, "1f 12"),
        ("|fffff", {"fixed_pages": 2, "duplex": True}, "fff ff"),
        ("SSf_f|fff", {"fixed_pages": 2}, "SS f_ f ff f"),
        ("SSsSf", {"min_pages": 2}, "SSs Sf"),
        ("S_f_g_f_", {"max_pages": 3}, "S_f_ g_f_"),
        ("SSSS|S", {"max_pages": 3, "only_separators": True}, "S SSS S"),
        ("SSSf", {"duplex": True}, "SS Sf"),
        ("S__Sff", {"duplex": True}, "S_ _Sff"),
        ("S_|_f__|f_", {"duplex": True}, "S_ f_ f_"),
        ("Sff1", {"duplex": True}, "Sf f1"),
        ("Sfffff", {"duplex": True, "max_pages": 3}, "Sf ff ff"),
        ("Sg|fS", {"count": 2}, "Sg fS"),
        ("Sg|fS", {"count": 4}, "S g f S"),
    ],
)
def test_rules_override_the_model(stream, options, expected):
    assert shown(stream, **options) == expected


def test_a_rule_is_certain_unless_it_cannot_be_met():
    assert decide("Ss|g", only_separators=True).certainties().tolist() == [1, 1, 1, 1]
    cuts = decide("Sf|f", min_pages=2)
    assert cuts.certainties()[3] == 0.5
    assert "under 2" in cuts.scores[3].reasons[0]


def test_a_count_that_the_separators_rule_out_is_refused():
    with pytest.raises(OptionError, match="at least 3"):
        decide("S|S|S", count=2)
    with pytest.raises(OptionError, match="at most 2"):
        decide("S_S_", count=3, blanks="drop")


RULES = st.fixed_dictionaries(
    {"blanks": st.sampled_from(["keep", "trim", "drop"]), "duplex": st.booleans()},
    optional={
        "only_separators": st.booleans(),
        "start_barcode": st.just("."),
        "barcode_changes": st.booleans(),
        "fixed_pages": st.integers(1, 4),
        "min_pages": st.integers(1, 3),
        "max_pages": st.integers(2, 5),
    },
)


@settings(max_examples=600)
@given(st.text("Ssfg_|12", min_size=1, max_size=14), RULES)
def test_no_rule_loses_or_repeats_a_printed_page(stream, rules):
    try:
        documents = list(decide(stream, **rules).documents())
    except OptionError:
        assume(False)
    pages = [page for document in documents for page in document]
    assert pages == sorted(set(pages))
    assert all(stream[page] in "_|" for page in set(range(len(stream))) - set(pages))
    for document in documents:
        assert "|" not in stream[document[0] : document[-1] + 1]
        if not rules.get("barcode_changes"):
            assert sum(stream[page] != "_" for page in document) <= rules.get("max_pages", 99)
    if rules["duplex"]:
        sheets = [sheet for document in documents for sheet in {page // 2 for page in document}]
        assert len(sheets) == len(set(sheets))


@given(st.text("Ssfg|1", min_size=1, max_size=10), RULES)
def test_blank_backs_change_no_cut(stream, rules):
    rules = {key: rules[key] for key in rules.keys() & {"only_separators", "max_pages"}}
    with_backs = "".join(f"{letter}_" for letter in stream)
    assert shown(with_backs, **rules).replace("_", "") == shown(stream, **rules)


def test_two_passes_are_collated():
    assert Rules(two_pass="reversed").reading_order(6) == [0, 5, 1, 4, 2, 3]
    assert Rules(two_pass="in-order").reading_order(6) == [0, 3, 1, 4, 2, 5]
    with pytest.raises(InputError, match="even number"):
        Rules(two_pass="reversed").reading_order(5)


@pytest.mark.parametrize(
    "rules",
    [
        {"start_barcode": "("},
        {"min_pages": 3, "max_pages": 2},
        {"fixed_pages": 0},
        {"fixed_pages": 3, "duplex": True},
        {"blanks": "remove"},
        {"only_separators": True, "separators": False},
    ],
)
def test_impossible_rules_are_refused(rules):
    with pytest.raises(OptionError):
        Rules(**rules)
