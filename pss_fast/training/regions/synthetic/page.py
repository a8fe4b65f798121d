"""Generates a whole synthetic page as HTML."""

from pss_fast.training.regions.synthetic.blocks import Boxes, hero
from pss_fast.training.regions.synthetic.navigation import PHONE, band, footer, header, side_menu
from pss_fast.training.regions.synthetic.pictures import photo_fill
from pss_fast.training.regions.synthetic.theme import Assets, Theme, css, div, row

_SPLITS = (
    *((1,), (0.68, 0.32), (0.68, 0.32), (0.75, 0.25), (0.5, 0.5), (0.25, 0.75)),
    *((1 / 3, 1 / 3, 1 / 3), (0.22, 0.53, 0.25), (0.45, 0.3, 0.25)),
)


def generate_page(seed: int, assets: Assets, window: int) -> str:
    t = Theme(seed, assets)
    usual = (
        t.between(1000, 1240)
        if t.is_modern
        else t.pick(*[960, 980, 1000] * 3, t.between(740, 1100))
    )
    width = window if t.chance(0.1) and window <= 1920 else min(usual, window)
    is_narrow = width < PHONE
    has_side_menu = not is_narrow and t.chance(0.1 if t.is_modern else 0.3)
    has_menu = t.chance(0.3 if is_narrow else 0.6 if has_side_menu else 0.98)
    head = header(t, width, has_menu=has_menu)
    pad = t.pick(0, 10, 15, 20, 30)
    sheet = f"background:{css(t.paper)};{t.ink(t.paper)}padding:{t.between(0, 24)}px {pad}px;"
    body = band("", width, _content(t, width - 2 * pad, has_side_menu), sheet)
    margin = "0" if t.chance(0.08) and not t.is_modern else "auto"
    page = head + body + footer(t, width)
    ground = t.paper if t.is_modern else t.pick(t.paper, t.paper, t.tint(), t.tint(), t.strong())
    fade = f"background:linear-gradient({css(t.strong())},{css(ground)} {t.between(150, 700)}px);"
    plain = f"background:{css(ground)};"
    backdrop = plain if t.is_modern else t.pick(*[plain] * 7, fade, fade, photo_fill(t))
    if not t.is_modern and t.chance(0.5):
        edge = t.pick("", "box-shadow:0 0 10px #0007;", "outline:1px solid #999;")
        place = f"width:{width}px;margin:{t.pick(0, 0, 10, 25)}px {margin};"
        page = div(f"{place}{edge}background:{css(t.paper)};{t.ink(t.paper)}", page)
    style = (
        f"*{{box-sizing:border-box}}html{{min-height:100%;{backdrop}}}"
        f"body{{margin:0;--margin:{margin};{t.ink(ground)}overflow-wrap:anywhere;"
        f"font:{t.size}px/{t.random.uniform(1.15, 1.65):.2f} '{t.font}'}}"
        f"a{{color:var(--link);text-decoration:{t.pick('none', 'none', 'underline')}}}"
        f"p{{margin:{t.pick(0, 0.3, 1)}em 0 {t.pick(0.5, 0.8, 1, 1.4)}em;"
        f"text-align:{t.pick(*['inherit'] * 6, 'justify')}}}"
    )
    return f'<!doctype html><meta charset="utf-8"><style>{style}</style>{page}'


def _content(t: Theme, width: float, has_side_menu: bool) -> str:
    boxes = Boxes(t)

    def column(width: float, *parts: str) -> str:
        style = f"width:{width}px;flex:none;display:flex;flex-direction:column;gap:{t.gap}px"
        return div(style, *(div("", part) for part in parts if part))

    def section(width: float, *, is_first: bool) -> str:
        shares = t.pick(
            *(s for s in _SPLITS if min(s) * width > 150 and (width > 500 or len(s) == 1))
        )
        widths = [share * (width - t.gap * (len(shares) - 1)) for share in shares]
        columns = (
            column(
                part,
                hero(t, part) if is_first and part > 440 and t.chance(0.65) else "",
                *(
                    boxes.block(part)
                    for _ in range(t.between(1, 2) + (1 if part < 330 and len(shares) > 1 else 0))
                ),
            )
            for part in widths
        )
        return row(*columns, gap=t.gap)

    side = t.between(150, 240) if has_side_menu else -t.gap
    rest = width - side - t.gap
    has_hero = t.chance(0.35)
    sections = [section(rest, is_first=n == 0 and not has_hero) for n in range(t.between(1, 4))]
    main = column(rest, hero(t, rest) if has_hero else "", *sections)
    if not has_side_menu:
        return main
    aside = column(side, side_menu(t), *(boxes.block(side) for _ in range(t.between(0, 3))))
    return row(*[aside, main][:: t.pick(1, 1, 1, 1, 1, -1)], gap=t.gap)
