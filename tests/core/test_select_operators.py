"""The reference is qpdf's parser, which must find the same instructions with and without it."""

import pikepdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pss_fast._core import select_operators

WANTED = ["Do", "Tf", "BDC"]
SOUND = [
    b"/Im0 Do", b"/F1 9.5 Tf", b"/P<</MCID 1/A[true(>>)]>>BDC", b"(a\\) /Im1 Do (b) \\\\)Tj", b"q",
    b"[<00 1f>-.5(\\()]TJ", b"% /Im2 Do (\n/Im3 Do", b"1 0 0 1 +2. 0 cm", b"/A#20B Do", b"(x)'",
]  # fmt: skip
ODD = [*(bytes([c]) for c in b"()<>[]{}%/\\\v\0\r"), b"<<", b">>", b"Do", b"1.2.3", b"BI", b"/N"]


def by_qpdf(content):
    with pikepdf.new() as pdf:
        found = pikepdf.parse_content_stream(pdf.make_stream(content), " ".join(WANTED))
        return list(dict.fromkeys(pikepdf.unparse_content_stream([one]) for one in found))


@given(st.lists(st.sampled_from(SOUND), max_size=12), st.sampled_from([b" ", b"\r\n", b"\0"]))
def test_keeps_the_wanted_instructions_of_sound_content(parts, space):
    content = space.join(parts)
    assert by_qpdf(select_operators(content, WANTED)) == by_qpdf(content)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=1000)
@given(st.lists(st.sampled_from(SOUND + ODD), max_size=6), st.sampled_from([b" ", b""]))
def test_odd_content_gives_the_same_or_nothing(parts, space):
    selected = select_operators(content := space.join(parts), WANTED)
    assert selected is None or by_qpdf(selected) == by_qpdf(content)


@pytest.mark.parametrize(
    "content", [b"/Im0 Do (open", b"[/Im0 Do]", b"BI /W 1 ID x EI", b"/Im0 1.2.3 Do", b"/Im0"]
)
def test_leaves_odd_content_to_qpdf(content):
    assert select_operators(content, WANTED) is None
