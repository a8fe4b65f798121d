"""Turns the text of two neighbouring pages into cues: numbers for the boundary scorer.

Every cue is 0 when the text that it needs is missing.
"""

import math
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.pages import TextLine
from pss_fast.splitting.page_text import PageText

_SENTENCE_END = re.compile(r"[.!?。\uff01\uff1f][\"')\]\u201d\u2019]*$")


class Cues(NamedTuple):
    # From this page
    page_one_of: float = 0
    later_page_of: float = 0
    number_one: float = 0
    later_number: float = 0
    second_page: float = 0
    third_page: float = 0
    begins_mid_sentence: float = 0
    begins_in_capitals: float = 0
    begins_in_a_list: float = 0
    first_section: float = 0
    later_section: float = 0
    salutation: float = 0
    heading_fields: float = 0
    title: float = 0
    annex: float = 0
    continued_here: float = 0
    # From the page before
    previous_was_last: float = 0
    previous_had_more: float = 0
    previous_ends_mid_sentence: float = 0
    previous_ends_open: float = 0
    previous_body_end: float = 0
    previous_closes: float = 0
    previous_to_be_continued: float = 0
    # From both
    number_follows: float = 0
    margin_number_follows: float = 0
    number_breaks: float = 0
    numbering_ends: float = 0
    sentence_runs_on: float = 0
    section_follows: float = 0
    section_restarts: float = 0
    item_follows: float = 0
    top_lines_repeat: float = 0
    top_numbers_change: float = 0
    shared_codes: float = 0
    shared_names: float = 0
    language_changes: float = 0
    line_length_changes: float = 0
    same_header: float = 0
    same_footer: float = 0
    footer_changes: float = 0
    same_reference: float = 0
    reference_changes: float = 0
    same_footer_code: float = 0
    footer_code_changes: float = 0
    shared_words: float = 0
    no_shared_words: float = 0
    same_template: float = 0


def text_cues(previous: PageText | None, page: PageText | None) -> Cues:
    """Computes the cues for a cut before `page`."""
    values: dict[str, float] = {}
    if page:
        values |= _opening_cues(page, _body(page, previous))
    if previous:
        values |= _ending_cues(previous, _body(previous, page))
    if page and previous:
        values |= _numbering_cues(previous, page)
        # Under "page 1 of 3", likeness to the page before only shows a shared template.
        if not values["page_one_of"]:
            values |= _likeness_cues(previous, page)
        runs_on = values["begins_mid_sentence"] and values["previous_ends_mid_sentence"]
        values["sentence_runs_on"] = runs_on
    return Cues(**values)


class Reasons(NamedTuple):
    """The strong cues in words. A manifest gives only those that support its decision."""

    for_cut: tuple[str, ...] = ()
    against_cut: tuple[str, ...] = ()


class TextEvidence(NamedTuple):
    """What the text of two neighbouring pages says about a cut between them."""

    cues: NDArray[np.float32]  # in the order of `Cues`
    reasons: Reasons


_NO_EVIDENCE = TextEvidence(np.array(Cues(), np.float32), Reasons())


def text_evidence(previous: PageText | None, page: PageText | None) -> TextEvidence:
    """Compares a page's text with that of the printed page before it."""
    if previous is None and page is None:
        return _NO_EVIDENCE
    cues = text_cues(previous, page)
    return TextEvidence(np.array(cues, np.float32), describe(cues, page))


def describe(cues: Cues, page: PageText | None) -> Reasons:
    """Puts the strong cues into words, for the manifest."""
    number = ""
    if page:
        number = (
            "page {} of {}".format(*page.page_of) if page.page_of else f"page number {page.number}"
        )
    for_cut = (
        (cues.page_one_of or cues.number_one, number),
        (cues.previous_was_last, "the previous page is numbered as a last page"),
        (cues.top_numbers_change, "the heading repeats with other numbers"),
        (cues.salutation, "opens with a salutation"),
        (cues.previous_closes, "the previous page has a closing phrase"),
    )
    against_cut = (
        (cues.later_page_of or cues.later_number, number),
        (cues.number_follows or cues.margin_number_follows, "the page numbers run on"),
        (cues.sentence_runs_on, "a sentence runs on from the previous page"),
        (cues.section_follows or cues.item_follows, "the section numbers run on"),
        (cues.same_header > 0.8, "same header as the previous page"),
        (cues.annex, "is headed as an annex"),
    )
    return Reasons(
        *(tuple(words for applies, words in side if applies) for side in (for_cut, against_cut))
    )


def _body(page: PageText, neighbour: PageText | None) -> list[TextLine]:
    """Returns the lines without the margins' page numbers and what the neighbour repeats."""
    repeated = set(neighbour.margin_lines.values()) if neighbour else set()
    return [
        TextLine(top, text)
        for row, (top, text) in enumerate(page.lines)
        if row not in page.margin_lines
        or (0.04 < top < 0.94 and len(text) > 14 and page.margin_lines[row] not in repeated)
    ]


def _is_prose(line: str) -> bool:
    words = line.split()
    return len(words) >= 5 and sum(word[0].islower() for word in words) >= 0.5 * len(words)


def _opening_cues(page: PageText, body: list[TextLine]) -> dict[str, float]:
    first = body[0].text if body else ""
    first_word = first.partition(" ")[0].rstrip(",.;")
    plain_number = None if page.page_of else page.number
    return {
        "page_one_of": page.page_of is not None and page.page_of[0] == 1,
        "later_page_of": page.page_of is not None and page.page_of[0] > 1,
        "number_one": plain_number == 1,
        "later_number": plain_number is not None and 1 < plain_number < 200,
        "begins_mid_sentence": first_word.isalpha() and first_word.islower() and " " in first,
        "begins_in_capitals": first.isupper(),
        "begins_in_a_list": bool(page.first_items) and not page.first_items & {"1", ".1", "a", "i"},
        "second_page": page.number == 2,
        "third_page": page.number == 3,
        "first_section": page.sections[:1] == (1,),
        "later_section": len(page.sections) > 0 and min(page.sections) > 1,
        "salutation": page.has_salutation,
        "heading_fields": min(page.heading_fields, 3) / 3,
        "title": page.has_title,
        "annex": page.is_annex,
        "continued_here": page.says_continued_above,
    }


def _ending_cues(page: PageText, body: list[TextLine]) -> dict[str, float]:
    end, last = body[-1] if body else (0, "")
    is_full = any(top > 0.72 and _is_prose(text) for top, text in page.lines)
    return {
        "previous_was_last": page.page_of is not None and page.page_of[0] == page.page_of[1],
        "previous_had_more": page.page_of is not None and page.page_of[0] < page.page_of[1],
        "previous_ends_mid_sentence": is_full
        and _is_prose(last)
        and not _SENTENCE_END.search(last),
        "previous_ends_open": last.endswith((",", ";", ":", "-")),
        "previous_body_end": 2 * (end - 0.5) if body else 0,
        "previous_closes": page.has_closing,
        "previous_to_be_continued": page.says_continued_below,
    }


def _numbering_cues(previous: PageText, page: PageText) -> dict[str, float]:
    both_numbered = previous.number is not None and page.number is not None
    follows = previous.number is not None and page.number == previous.number + 1
    if previous.page_of and page.page_of:
        follows = follows and previous.page_of[1] == page.page_of[1]
    in_margin = any(number + 1 in page.margin_numbers for number in previous.margin_numbers)
    step = page.sections[0] - previous.sections[-1] if page.sections and previous.sections else None
    return {
        "number_follows": follows,
        "margin_number_follows": in_margin and not both_numbered,
        "number_breaks": both_numbered and not follows,
        "numbering_ends": (previous.number or 0) > 1 and page.number is None and not in_margin,
        "section_follows": step == 1,
        "item_follows": bool(page.first_items & previous.items_to_come),
        "section_restarts": step is not None and step <= 0 and page.sections[0] == 1,
    }


def _overlap(a: frozenset[str], b: frozenset[str], at_least: int) -> float:
    """Returns the share of the smaller set that the other has too."""
    return len(a & b) / max(min(len(a), len(b)), at_least)


def _other_numbers(before: tuple[str, ...], here: tuple[str, ...]) -> bool:
    """Whether a repeated line's numbers differ by more than a page number that goes up."""
    return any(
        int(b) - int(a) not in (0, 1) if len(a) < 3 else a != b
        for a, b in zip(before, here, strict=False)
    )


def _likeness_cues(previous: PageText, page: PageText) -> dict[str, float]:
    header = _overlap(previous.header_words, page.header_words, 3)
    footer = _overlap(previous.footer_words, page.footer_words, 3)
    words = _overlap(previous.words, page.words, 10)
    has_footer = 2 < len(previous.footer_words) < 15 or 2 < len(page.footer_words) < 15
    known = len(page.header_codes & previous.codes) / max(len(page.header_codes), 1)
    footer_codes = previous.footer_codes | page.footer_codes
    same_footer_codes = previous.footer_codes == page.footer_codes
    common = previous.top_numbers.keys() & page.top_numbers.keys()
    changed = sum(
        _other_numbers(previous.top_numbers[line], page.top_numbers[line]) for line in common
    )
    same_language = _overlap(previous.short_words, page.short_words, 1)
    has_prose = min(len(previous.short_words), len(page.short_words)) > 10
    return {
        "top_lines_repeat": min(len(common), 6) / 6,
        "top_numbers_change": min(changed, 2) / 2,
        "shared_codes": min(len(previous.codes & page.codes), 4) / 4,
        "shared_names": min(_overlap(previous.names, page.names, 8), 0.5) / 0.5,
        "language_changes": max(1 - 4 * same_language, 0) if has_prose else 0,
        "line_length_changes": min(2 * abs(math.log(page.line_length / previous.line_length)), 1),
        "same_header": header**2,
        "same_footer": footer**2,
        "footer_changes": has_footer and footer < 0.3,
        "same_reference": known**2,
        "reference_changes": (1 - known) * header if page.header_codes else 0,
        "same_footer_code": bool(footer_codes) and same_footer_codes,
        "footer_code_changes": bool(footer_codes) and not same_footer_codes,
        "shared_words": min(words, 0.3) / 0.3 - 0.5,
        "no_shared_words": words < 0.04 and min(len(previous.words), len(page.words)) > 15,
        "same_template": max(
            len(previous.words & page.words) / max(len(previous.words), len(page.words), 10) - 0.4,
            0,
        )
        / 0.6,
    }
