"""Generates menus, and the header and footer of a page."""

from pss_fast.training.regions.synthetic.pictures import (
    button,
    icon,
    icons,
    logo,
    photo_fill,
    picture,
)
from pss_fast.training.regions.synthetic.theme import WHITE, Theme, css, div, only_if, row

PHONE = 700  # narrower windows get one column


def _lettering(t: Theme) -> str:
    size = t.between(12, 16) + t.is_modern
    case = t.pick("none", "none", "uppercase")
    font = t.pick(t.font, t.font, t.heading_font)
    return f"font:{t.pick(400, 700)} {size}px/1.2 '{font}';text-transform:{case};"


def menu_items(t: Theme, room: float, *, spread: bool = False) -> str:
    """Returns as many menu items as fit side by side."""
    pad = t.between(6, 22)
    decoration = t.pick(
        *["", "", "border-right:1px solid #8888;", "border-left:1px solid #fff6;"],
        f"{t.fill(t.pick(t.strong(), t.tint()))}margin-right:{t.between(1, 6)}px;"
        f"border-radius:{t.radius}px {t.radius}px 0 0;",
        "color:var(--link);",
    )
    style = f"{_lettering(t)}padding:{t.between(4, 15)}px {pad}px;white-space:nowrap;{decoration}"
    style += "flex:auto;text-align:center;" if spread else ""
    names, arrow = [t.name() for _ in range(t.between(4, 10))], t.maybe(" &#9662;", 0.15)
    while len(names) > 3 and sum(9.5 * len(name) + 2 * pad for name in names) > room:
        names.pop()
    current = t.pick(0, 0, t.between(0, 14), -1)
    marked = t.pick(t.fill(t.pick(t.accent, WHITE, t.shade())), "border-bottom:3px solid;")
    return "".join(
        div(style + (marked if i == current else ""), name, arrow) for i, name in enumerate(names)
    )


def inline_menu(t: Theme, room: float) -> str:
    return div("display:flex", menu_items(t, room), region="menu")


def side_menu(t: Theme) -> str:
    ground = t.pick("", "", t.fill(t.strong()), t.fill(t.tint()))
    decoration = t.pick(
        *["border-bottom:1px solid #8886;", "border-bottom:1px dotted #888;", ""],
        f"{t.fill(t.pick(t.strong(), t.tint()))}margin-bottom:{t.between(1, 5)}px;",
    )
    style = f"{t.pick('', 'color:var(--link);')}{_lettering(t)}"
    style += f"padding:{t.between(3, 11)}px 10px;{decoration}"
    bullet = t.pick("", "", "&raquo; ", "&#9656; ")
    if t.clutter(0.5):
        style += f"font-size:12px;text-transform:none;padding:{t.between(1, 6)}px 12px;"
    items = (div(style, bullet, t.name()) for _ in range(t.between(4, 13)))
    return div(ground, *items, region="menu")


def small_links(t: Theme, menu_share: float) -> str:
    links = (f"<a>{t.name()}</a>" for _ in range(t.between(2, 6)))
    line = t.pick(" | ", " &nbsp; &nbsp; ", " &nbsp;|&nbsp; ", " &middot; ").join(links)
    style = f"font-size:{t.between(10, 12)}px;padding:4px;white-space:nowrap"
    return div(style, line, region=t.maybe("menu", menu_share))


def search_box(t: Theme) -> str:
    field = f"width:{t.between(110, 240)}px;padding:3px;border:1px solid #aaa;background:#fff;"
    hint = div(f"{field}color:#999;border-radius:{t.radius}px;height:24px", t.maybe(t.name(1), 0.6))
    return row(hint, t.maybe(button(t), 0.7), gap=4, style="align-items:end;font-size:12px")


def band(paint: str, width: int, content: str, style: str = "") -> str:
    """Returns a full-width band whose content keeps to the page's column."""
    return div(paint, div(f"max-width:{width}px;margin:0 var(--margin);{style}", content))


def _menu_bar(t: Theme, width: int) -> str:
    rule = "border-top:1px solid #8888;border-bottom:1px solid #8888;"
    paint = t.pick(t.fill(t.strong()), t.fill(t.strong()), t.fill(t.tint()), rule, "")
    has_search, across = t.chance(0.2), t.pick("start", "start", "start", "center", "end")
    items = menu_items(t, width - 320 if has_search else width, spread=t.chance(0.4))
    # Mostly the list is as wide as the bar that is painted.
    fills = "flex:1;" if not has_search and t.chance(0.85 if paint else 0.4) else ""
    menu = div(f"display:flex;{fills}justify-content:{across}", items, region="menu")
    if paint and t.clutter(0.35):  # the whole bar is the menu, with whatever else stands in it
        home = t.maybe(icon(t, 18), 0.4)
        bar = row(
            home,
            items,
            div("flex:1"),
            only_if(has_search, search_box(t)),
            gap=0,
            style="align-items:center",
        )
        if t.chance(0.25):
            return div(paint, band("", width, bar), region="menu")
        return band(t.maybe(paint, 0.4), width, div(paint, bar, region="menu"))
    style = f"align-items:center;justify-content:{'space-between' if has_search else across};"
    if t.chance(0.4):
        return band(paint, width, row(menu, only_if(has_search, search_box(t)), style=style))
    style += f"{paint}border-radius:{t.radius}px;"
    return band("", width, row(menu, only_if(has_search, search_box(t)), style=style))


def _beside_logo(t: Theme, room: float, height: int) -> str:
    if t.chance(0.2):
        return picture(t, min(t.pick(300, 468, 728), room), max(height, 50), advert=0.7)
    slogan = div(f"font:{t.between(14, 24)}px '{t.heading_font}'", t.words(2, 6))
    options = [small_links(t, 0.45), search_box(t), search_box(t), icons(t), slogan, button(t)]
    parts = t.random.sample(options, t.between(0, 2))
    return div("display:flex;flex-direction:column;align-items:end;gap:8px", *parts)


def header(t: Theme, width: int, *, has_menu: bool) -> str:
    height = t.between(26, 60) if t.is_modern else t.between(34, 100)
    if not t.is_modern and t.clutter(0.2):
        height = t.between(90, 150)
    is_inline = has_menu and t.chance(0.75 if t.is_modern else 0.25)
    beside = inline_menu(t, width - 340) if is_inline else _beside_logo(t, width - 400, height)
    if is_inline and t.chance(0.35):
        above = _beside_logo(t, width - 400, 0)
        beside = div("display:flex;flex-direction:column;align-items:end;gap:8px", above, beside)
    if width < PHONE:
        beside = t.maybe(div("font-size:30px", "&#9776;"), 0.8)
    parts = [t.maybe(logo(t, height), 0.97), beside][:: t.pick(*[1] * 20, -1)]
    across = t.pick(*["space-between"] * 6, "start")
    if not is_inline and t.chance(0.08):
        parts, across = [logo(t, height)], "center"
    on_photo = photo_fill(t) + t.pick(t.ink(t.shade()), t.ink(WHITE))
    paint = t.pick(
        "", "", "", "", t.fill(t.strong()), t.fill(t.strong()), t.fill(t.tint()), on_photo
    )
    style = (
        f"justify-content:{across};align-items:{t.pick('center', 'center', 'end', 'start')};"
        f"padding:{t.between(0, 26)}px {t.between(0, 24)}px {t.pick(0, 8, 16, 24, 40)}px;"
    )
    if t.clutter(0.3):  # a photo that fades out towards the logo
        ground = t.pick(WHITE, t.tint(), t.strong())
        fade = f"linear-gradient(90deg,{css(ground)} {t.between(20, 55)}%,{css(ground, 0)} 75%)"
        paint = photo_fill(t).replace(":", f":{fade},", 1) + t.ink(ground)
    if not is_inline and width >= PHONE and t.clutter(0.25):
        font = f"font:{t.pick('', 'italic')} {t.between(15, 30)}px/1.15 '{t.display_font()}'"
        parts.insert(1, div(f"{font};max-width:380px;color:var(--link)", t.words(3, 10)))
    outer, inner = t.pick((paint, ""), ("", paint))
    rows = [band(outer, width, row(*parts, gap=30, style=style + inner))]
    if has_menu and not is_inline:
        rows.insert(t.pick(1, 1, 1, 1, 1, 1, 0), _menu_bar(t, width))
        if t.chance(0.15):
            rows.insert(t.pick(1, 2), band("", width, picture(t, width, t.between(90, 280))))
    if has_menu and t.chance(0.13):
        rows.append(_menu_bar(t, width))
    if t.chance(0.3):
        top = row(
            t.maybe(t.words(2, 7), 0.3 if width >= PHONE else 0),
            small_links(t, 0.45),
            style="justify-content:end",
        )
        rows.insert(0, band(t.pick("", t.fill(t.shade()), t.fill(t.tint())), width, top))
    if t.clutter(0.3):  # the page's title, or the way to it
        title = div(f"font:{t.between(22, 38)}px '{t.heading_font}';padding:8px", t.name(3))
        trail = div("font-size:11px;padding:6px", f"<a>{t.name()}</a> &gt; {t.name()}")
        rows.append(band("", width, t.pick(title, trail, trail + title)))
    if t.chance(0.05):
        advert = picture(t, 728, 90, "margin:8px auto;", advert=1)
        rows.insert(0, band("", width, advert))
    return "".join(rows)


def footer(t: Theme, width: int) -> str:
    def column() -> str:
        links = (div("", f"<a>{t.name()}</a>") for _ in range(t.between(3, 7)))
        return div("flex:1", f"<b>{t.name()}</b>", *links)

    columns = t.maybe(row(*(column() for _ in range(t.between(3, 6)))), 0.45)
    across = t.pick("center", "start", "space-between")
    links = row(small_links(t, 0.25), t.maybe(icons(t), 0.3), style=f"justify-content:{across}")
    notice = f'<p style="font-size:11px">&copy; {t.words(4, 16)}</p>'
    paint = t.pick(f"border-top:1px solid {css(t.tint())};", t.fill(t.strong()), t.fill(t.tint()))
    return band(paint, width, columns + links + notice, "padding:16px")
