"""Extracts from one page's text the features that tell its place in a document."""

import pickle
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pss_fast.pages.page import TextLine

# A page with less text than this has at most OCR noise, and counts as having no text layer.
_MIN_CHARACTERS = 8
_MAX_LINE_LENGTH, _MAX_LINES = 400, 400
_HEADER_ZONE, _FOOTER_ZONE = 0.14, 0.88

_PAGE = (
    r"(?:\b(?:page|p[aá]gina|p[aá]g|pg|seite|blatt|blad|bladzijde|blz|hoja|folio|folha|sheet|side|"
    r"sida|sivu|strona|str[aá]n(?:k?a)|oldal|sayfa|страница|стр)|第)\.?\s?(?:n[or°º]\.?)?\s?[:#]?\s?"
)
_OF = r"\s?(?:of|van|von|de|di|sur|av|af|z|из|/|页\s?[,/]?\s?共)\s?"
_NUMBER = r"(\d{1,3})(?![\d/]|[.,-]\d)"
_PAGE_OF = re.compile(_PAGE + r"(\d{1,3})" + _OF + _NUMBER)
_BARE_OF = re.compile(r"(?:^|\s)(\d{1,3})" + _OF + _NUMBER + r"$")
_LEADING_OF = re.compile(r"^(\d{1,3})" + _OF + r"(\d{1,3})(?= )")  # as browsers print it
_PAGE_NUMBER = re.compile(_PAGE + _NUMBER)
_FINAL_PAGE_NUMBER = re.compile(_PAGE + _NUMBER + "$")
_ONE_AS_LETTER = re.compile(r"(?<![\w'.-])[Il](?![\w'.-])")
_ALONE = re.compile(r"[-\u2013\u2014\[( .]*(\d{1,3})[-\u2013\u2014\]) .]*")
_AT_AN_END = re.compile(r"^\d{1,3}(?= |$)|(?<= )\d{1,3}$")
_SECTION = re.compile(
    r"(?:(?:art(?:icle|ikel|[ií]culo|icolo|igo)?|section|secci[oó]n|clause|item|madde|pasal|top|"
    r"čl(?:ánek)?|статья|第|§)\.?\s?(\d{1,2})(?!\d)"
    r"|\(?(\d{1,2})(?:[.)](?!\d)|\.\d{1,2}\.? ))"
)
_SALUTATION = re.compile(
    r"(?:dear|to whom it|geachte|beste|sehr geehrte\w?|liebe\w?|estimad[oa]s?|prezad[oa]s?|"
    r"madame,|monsieur,|ch[eè]re?|gentile|egregio|szanown\w+|gentlemen|ladies and)(?!\w)"
)
_HEADING_FIELD = re.compile(
    r"(?:to|from|re|subject|date|sent|attn|attention|aan|van|betreft|onderwerp|datum|an|von|"
    r"betreff|objet|de|para|asunto|fecha|oggetto|data|assunto|bill to|ship to)\s?:"
)
_TITLE = re.compile(
    r"\b(?:invoice|statement|memo(?:randum)?|agreement|contract|report|minutes|agenda|notice|"
    r"certificate|application|order|receipt|resolution|press release|rechnung|vertrag|bescheid|"
    r"protokoll|factuur|besluit|overeenkomst|facture|contrat|rapport|factura|contrato|informe|"
    r"acta|fattura|fatura)\b"
)
_ANNEX = re.compile(
    r"(?:annex\w*|appendix|attachment|exhibit|schedule|enclosure|bijlage\w*|anlage|anhang|anexo|"
    r"allegato)\b"
)
_CLOSING = re.compile(
    r"sincerely|yours (?:truly|faithfully)|truly yours|(?:kind|best) regards|respectfully|"
    r"hoogachtend|vriendelijke groet|freundliche\w? gr|cordialement|salutations|atentamente|"
    r"cordiali saluti|distinti saluti|atenciosamente|in witness whereof|total due|amount due"
)
_CONTINUED = re.compile(
    r"continued|continuation|cont'd|\(cont\.?\)|vervolg\b|fortsetzung|übertrag|\(suite\)|"
    r"continuaci[oó]n|contin[uú]a\b|(?:carried|brought) forward"
)
_WORD = re.compile(r"[^\W\d_]{3,}")
_CODE = re.compile(r"\w[\w./-]{3,}\w")
_ITEM = re.compile(r"\(?([a-z]|\d{1,3}|[ivx]{1,5})[.)] |\d{1,2}\.(\d{1,2})\.? ")
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii", "xiv")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_NAME = re.compile(r"(?<=[^.!?\n] )[^\W\d_a-z]\w{3,}")
_ANY_NUMBER = re.compile(r"\d+")
_DIGITS = re.compile(r"\d")


@dataclass(frozen=True)
class PageText:
    """Sent to another process, it stays packed until it is used, which most often it is not."""

    lines: tuple[TextLine, ...]  # from the top down
    page_of: tuple[int, int] | None  # "page 2 of 3"
    number: int | None  # from that, from "page 2", or from a number alone in the margin
    margin_numbers: frozenset[int]  # any number that begins or ends an outer line
    sections: tuple[int, ...]
    first_items: frozenset[str]  # each way to read the first list mark
    items_to_come: frozenset[str]  # what could follow the last ones
    margin_lines: dict[int, str]  # the letters of the lines that could be a header or a footer
    top_numbers: dict[str, tuple[str, ...]]  # the numbers in the upper lines, by their letters
    line_length: int  # of the longer lines, in characters
    words: frozenset[str]
    short_words: frozenset[str]  # which tell the language
    names: frozenset[str]  # capitalised inside a sentence
    header_words: frozenset[str]
    footer_words: frozenset[str]
    header_codes: frozenset[str]  # references, account numbers, dates
    footer_codes: frozenset[str]
    codes: frozenset[str]
    has_salutation: bool
    heading_fields: int
    has_title: bool
    is_annex: bool
    has_closing: bool
    says_continued_above: bool
    says_continued_below: bool

    def __getstate__(self) -> bytes:
        packed: bytes = vars(self).get("_packed") or pickle.dumps(vars(self))
        return packed

    def __setstate__(self, packed: bytes) -> None:
        vars(self)["_packed"] = packed

    if not TYPE_CHECKING:  # or any name would pass for a field

        def __getattr__(self, name: str) -> object:
            vars(self).update(pickle.loads(object.__getattribute__(self, "_packed")))
            return object.__getattribute__(self, name)


def read_page_text(layer: Sequence[TextLine]) -> PageText | None:
    """Extracts the features of a page's lines. Returns None if there is next to no text."""
    if sum(len(line.text) for line in layer) < _MIN_CHARACTERS:
        return None
    ordered = sorted(layer, key=lambda line: line.top)
    if len(ordered) > _MAX_LINES:
        ordered = ordered[: _MAX_LINES // 2] + ordered[-_MAX_LINES // 2 :]
    lines = tuple(TextLine(top, text[:_MAX_LINE_LENGTH]) for top, text in ordered)
    lower = [TextLine(top, text.lower()) for top, text in lines]

    def zone(start: float, end: float) -> list[str]:
        return [text for top, text in lower if start <= top < end]

    everything = "\n".join(text for _, text in lower)
    header, footer, upper = zone(-1, _HEADER_ZONE), zone(_FOOTER_ZONE, 2), zone(-1, 0.55)
    outer = [text for top, text in lower[:3] if top < 0.2]
    outer += [text for top, text in lower[-3:] if top > 0.8]
    opening = [text for _, text in lower[:8] if len(text) < 70]
    page_of, words = _page_of(everything, outer), frozenset(_WORD.findall(everything))
    marks = [match for _, text in lower if (match := _ITEM.match(text))]
    margin_lines = {
        row: _NOT_LETTERS.sub("", text)
        for row, (top, text) in enumerate(lines)
        if not 0.25 < top < 0.8
    }
    return PageText(
        lines=lines,
        page_of=page_of,
        number=page_of[0] if page_of else _page_number(outer, [*zone(-1, 0.2), *footer]),
        margin_numbers=frozenset(int(n) for line in outer for n in _AT_AN_END.findall(line)),
        sections=tuple(int(m[1] or m[2]) for _, text in lower if (m := _SECTION.match(text))),
        first_items=frozenset(item for mark in marks[:1] for item in _readings(mark, 0)),
        items_to_come=frozenset(item for mark in marks[-3:] for item in _readings(mark, 1)),
        margin_lines=margin_lines,
        top_numbers={
            letters: tuple(_ANY_NUMBER.findall(lines[row].text))
            for row, letters in margin_lines.items()
            if lines[row].top <= 0.25 and len(letters) > 3
        },
        line_length=sorted(len(text) for _, text in lines)[len(lines) * 4 // 5],
        words=frozenset(word for word in words if len(word) > 5),
        short_words=frozenset(word for word in words if len(word) <= 4),
        names=frozenset(_NAME.findall("\n".join(text for _, text in lines))),
        header_words=frozenset(_WORD.findall(" ".join(header))),
        footer_words=frozenset(_WORD.findall(" ".join(footer))),
        header_codes=_codes(zone(-1, 0.25)),
        footer_codes=_codes(footer),
        codes=_codes([everything]),
        has_salutation=any(_SALUTATION.match(line) for line in upper),
        heading_fields=sum(bool(_HEADING_FIELD.match(line)) for line in upper),
        has_title=any(_TITLE.search(line) for line in opening),
        is_annex=any(_ANNEX.match(line) for line in opening[:5]),
        has_closing=bool(_CLOSING.search(everything)),
        says_continued_above=bool(_CONTINUED.search(" ".join(opening))),
        says_continued_below=any(_CONTINUED.search(t) for _, t in lower[-4:] if len(t) < 70),
    )


def mend_page_number(line: str) -> str:
    """Turns "Page I of l" into "Page 1 of 1". In many fonts a reader cannot tell them apart."""
    mended = _ONE_AS_LETTER.sub("1", line)
    if mended != line:
        for form in (_PAGE_OF, _BARE_OF, _FINAL_PAGE_NUMBER):
            if (match := form.search(lower := mended.lower())) and len(lower) == len(line):
                return line[: match.start()] + mended[slice(*match.span())] + line[match.end() :]
    return line


def _page_of(everything: str, outer: list[str]) -> tuple[int, int] | None:
    bare = (m for line in outer for form in (_BARE_OF, _LEADING_OF) for m in form.findall(line))
    matches = [*_PAGE_OF.findall(everything), *bare]
    return next(((int(k), int(n)) for k, n in matches if 1 <= int(k) <= int(n)), None)


def _page_number(outer: list[str], margins: list[str]) -> int | None:
    for line in margins:
        # In a long line, "page 5" more often points at another page.
        if (match := _PAGE_NUMBER.search(line)) and (len(line) < 60 or match.end() == len(line)):
            return int(match[1])
    return next((int(m[1]) for line in reversed(outer) if (m := _ALONE.fullmatch(line))), None)


def _readings(mark: re.Match[str], step: int) -> list[str]:
    """Returns the list mark that comes `step` later. After "i" that is "j" or "ii"."""
    if mark[2] or mark[1].isdigit():
        return [f".{int(mark[2]) + step}" if mark[2] else str(int(mark[1]) + step)]
    roman = list(_ROMAN[_ROMAN.index(mark[1]) + step :][:1]) if mark[1] in _ROMAN else []
    return roman + ([chr(ord(mark[1]) + step)] if len(mark[1]) == 1 else [])


def _codes(lines: list[str]) -> frozenset[str]:
    tokens = (token for line in lines for token in line.split() if not token.isalpha())
    found = (match[0] for token in tokens if (match := _CODE.search(token)))
    return frozenset(code for code in found if len(_DIGITS.findall(code)) >= 4)
