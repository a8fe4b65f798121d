"""Generates the content blocks in the columns of a page."""

from pss_fast.training.regions.synthetic.pictures import button, icon, icons, photo_fill, picture
from pss_fast.training.regions.synthetic.theme import Theme, css, div, only_if, row


def heading(t: Theme, size: float, most_words: int = 6) -> str:
    colour = t.pick("inherit", "var(--link)", "var(--link)")
    font = f"font:{t.pick(400, 700, 700)} {t.size * size:.0f}px/1.2 '{t.heading_font}'"
    return div(f"{font};color:{colour};margin:.25em 0", t.words(1, most_words))


def paragraph(t: Theme, least: float, most: float) -> str:
    if t.clutter(0.3):
        least, most = least / 2, max(most / 3, 4)
    if t.clutter(0.1):
        return f"<p>{t.words(least, most)}.</p><p><a>{t.name()} &raquo;</a></p>"
    link = f" <a>{t.words(1, 4)}</a> "
    bold = t.maybe(f"<b>{t.words(2, 5)}</b>{t.pick(' ', '<br>')}", 0.1)
    text = t.pick(t.words(least, most), t.words(least / 2, most / 2) + link + t.words(1, most / 2))
    return f"<p>{bold}{text}.{t.maybe(link, 0.2)}</p>"


def _article(t: Theme, width: float) -> str:
    side = min(width * t.random.uniform(0.2, 0.5), 320)
    floats = t.pick("float:left;margin:4px 12px 6px 0;", "float:right;margin:4px 0 6px 12px;")
    photo = t.maybe(picture(t, side, side * t.random.uniform(0.55, 1.3), floats), 0.4)
    most = width / t.between(5, 14)
    texts = (
        t.maybe(heading(t, 1.15), 0.15) + paragraph(t, 6, most) for _ in range(t.between(1, 5))
    )
    return div("display:flow-root", heading(t, t.random.uniform(1.2, 2.2)), photo, *texts)


def _news(t: Theme, width: float) -> str:
    side = min(t.between(45, 170), width * 0.38)
    if not t.chance(0.6):
        side = 0
    height, rule = (
        side * t.random.uniform(0.55, 1),
        t.maybe("border-bottom:1px solid #8884;", 0.5),
    )
    has_text, has_date, size = t.chance(0.7), t.chance(0.4), t.random.uniform(1, 1.35)
    title = heading(t, size).split(">")[0] + ">"

    def item() -> str:
        date = div(
            "font-size:.85em;opacity:.7", f"{t.name(1)} {t.between(1, 30)}, 20{t.between(10, 26)}"
        )
        text = only_if(has_text, paragraph(t, 7, 12 + width / 18))
        words = div("flex:1", title, t.words(3, 10), "</div>", (date if has_date else ""), text)
        return row(
            only_if(bool(side), picture(t, side, height, advert=0.1)),
            words,
            style=f"padding:5px 0;{rule}",
        )

    return "".join(item() for _ in range(t.between(1, 5)))


def _links(t: Theme, width: float) -> str:
    most, bullet = t.pick(3, 3, 7, 12), t.pick("disc", "none", "none", "square", "'» '")
    rule, tag = t.maybe("border-bottom:1px dotted #888;", 0.3), t.pick("a", "a", "a", "span")
    style = f"padding:{t.between(0, 5)}px 0;{rule}"
    if t.clutter(0.25):
        side = t.between(14, 34)
        lines = (
            row(icon(t, side, "image"), f"<a>{t.words(1, most)}</a>", style=style) for _ in range(6)
        )
        return "".join(lines)
    columns = t.between(1, max(width // 210, 1))
    count = t.between(3, 8) * columns
    items = "".join(
        f'<li style="{style}"><{tag}>{t.words(most / 3, most)}</{tag}>' for _ in range(count)
    )
    indent = 0 if bullet == "none" else 18
    return f'<ul style="list-style:{bullet};padding-left:{indent}px;columns:{columns}">{items}</ul>'


def _cards(t: Theme, width: float) -> str:
    count = t.between(max(width // 380, 1), max(width // 170, 1))
    inner, shape = (width - t.gap * (count - 1)) / count, t.random.uniform(0.4, 0.9)
    art, side = t.pick("photo", "photo", "photo", "icon", ""), t.between(36, 90)
    has_text, has_button, advert = t.chance(0.8), t.chance(0.3), t.pick(0, 0, 0.9)
    is_centred, title = t.chance(0.3), heading(t, t.random.uniform(1, 1.5)).split(">")[0] + ">"

    def card() -> str:
        photo = only_if(art == "photo", picture(t, inner, inner * shape, advert=advert))
        sign = only_if(
            art == "icon",
            row(icon(t, side, "image"), style=("justify-content:center;" if is_centred else "")),
        )
        text = only_if(has_text, paragraph(t, 8, 30)) + only_if(has_button, button(t))
        style = f"width:{inner}px;" + ("text-align:center" if is_centred else "")
        return div(style, photo, sign, title, t.words(1, 5), "</div>", text)

    return row(*(card() for _ in range(count)), gap=t.gap)


def _gallery(t: Theme, width: float) -> str:
    count, gap = t.between(max(width // 260, 2), max(width // 90, 2)), t.between(3, 16)
    side = (width - gap * (count - 1)) / count - 0.6
    height, advert = side * t.random.uniform(0.45, 1), t.pick(0, 0, 0.8)
    photos = (picture(t, side, height, advert=advert) for _ in range(count * t.between(1, 2)))
    return row(*photos, gap=gap, style="flex-wrap:wrap")


def _adverts(t: Theme, width: float) -> str:
    tallest = 260 if width < 340 else 130
    return "".join(
        picture(t, width, t.between(45, tallest), "margin-bottom:8px;", advert=0.8)
        for _ in range(t.between(1, 3 if width < 340 else 1))
    )


def _form(t: Theme, width: float) -> str:
    field = "height:24px;max-width:320px;background:#fff;border:1px solid #aaa;margin:3px 0"
    fields = (t.name() + div(field) for _ in range(t.between(1, 3)))
    return t.maybe(paragraph(t, 5, 18), 0.4) + "".join(fields) + button(t)


def _table(t: Theme, width: float) -> str:
    stripe, columns = css(t.main, 0.12), t.between(2, max(width // 110, 2))

    def line(number: int) -> str:
        cells = (div("flex:1", t.pick(t.name(1), str(t.between(1, 9999)))) for _ in range(columns))
        return row(*cells, style="padding:3px;" + (f"background:{stripe}" if number % 2 else ""))

    return "".join(map(line, range(t.between(3, 9))))


def _notes(t: Theme, width: float) -> str:
    centred = t.maybe("text-align:center", 0.3)
    texts = (paragraph(t, 2, t.pick(8, 25)) for _ in range(t.between(1, 3)))
    return div(centred, *texts, t.maybe(icons(t), 0.2), t.maybe(button(t), 0.2))


def hero(t: Theme, width: float) -> str:
    height = min(width * t.random.uniform(0.24, 0.55), 520)
    words = (
        heading(t, t.random.uniform(1.4, 2.8), 8) + paragraph(t, 8, 32) + t.maybe(button(t), 0.5)
    )
    if t.clutter(0.06):  # what is left of a player that does not load
        blank = f"height:{height}px;background:#eee;color:#777;display:grid;place-content:center"
        return div(
            blank,
            row(icon(t, 30), style="justify-content:center;filter:grayscale()"),
            t.words(4, 7),
        )
    kind = t.pick("plain", "plain", "caption", "beside", "ground")
    if kind == "beside" and width > 500:
        parts = [
            picture(t, width * t.random.uniform(0.45, 0.7), height),
            div("flex:1;padding:18px", words),
        ]
        paint = t.pick("", t.fill(t.strong()), t.fill(t.tint()))
        return row(*parts[:: t.pick(1, 1, -1)], gap=0, style=f"align-items:center;{paint}")
    if kind == "ground" and t.is_modern:
        photo = f"{photo_fill(t)}box-shadow:inset 0 0 0 999px #0007;position:absolute;inset:0"
        text = (
            f"position:relative;color:#fff;--link:#fff;padding:{height / 3}px 18%;text-align:center"
        )
        return div("position:relative", div(photo, region="image"), div(text, words))
    place = t.pick(
        "left:0;right:0;bottom:0", "right:0;top:0;bottom:0;width:34%", "left:4%;bottom:9%;width:45%"
    )
    caption = div(
        f"position:absolute;{place};padding:10px;overflow:hidden;"
        "background:#000a;color:#fff;--link:#fff",
        heading(t, 1.5),
        t.maybe(paragraph(t, 6, 22), 0.6),
    )
    dots = t.maybe(div("text-align:center;opacity:.6", "&#9679; " * t.between(3, 6)), 0.25)
    if kind == "caption":
        return div("position:relative", picture(t, width, height, advert=0), caption) + dots
    return picture(t, width, height, advert=0.55) + dots


class Boxes:
    """Generates blocks with one site's frame and title style."""

    def __init__(self, t: Theme) -> None:
        self._theme = t
        self._frame = t.pick("", "", "", "border:1px solid #8886;", t.fill(t.tint()))
        rule = "border-bottom:2px solid #8886;color:var(--link);"
        bar = f"padding:{t.between(3, 8)}px 8px;" + t.fill(t.pick(t.strong(), t.strong(), t.tint()))
        self._title = (
            f"font:{t.pick(400, 700)} {t.size + t.between(0, 8)}px '{t.heading_font}';"
            "margin-bottom:6px;"
            f"text-transform:{t.pick('none', 'none', 'uppercase')};{t.pick(rule, bar, bar, '')}"
        )

    def block(self, width: float) -> str:
        t = self._theme
        if width < 330:
            kinds = [_links, _links, _news, _news, _adverts, _adverts, _notes, _article, _cards]
        else:
            kinds = [_article, _article, _article, _news, _news, _cards, _cards, _links, _notes]
        kind = t.pick(*kinds, *kinds, _form, _table, _gallery, _adverts)
        if kind is _adverts:
            return kind(t, width)
        frame = t.fill(t.strong()) if t.chance(0.05) else self._frame
        pad = 10 if frame else 0
        title = t.maybe(div(self._title, t.name(3)), 0.3 if kind is _article else 0.75)
        if t.chance(0.05):  # tabs, which are no menu
            title = row(*(div(self._title, t.name(1)) for _ in range(t.between(2, 3))), gap=2)
        return div(
            f"{frame}border-radius:{t.radius}px",
            title,
            div(f"padding:{pad}px", kind(t, width - 2 * pad - 2)),
        )
