"""Generates photos, advertisements, icons and logos."""

from pss_fast.training.regions.synthetic.theme import WHITE, Theme, css, div, row


def photo_fill(t: Theme) -> str:
    place = f"{t.between(0, 100)}% {t.between(0, 100)}%"
    return f"background:url({t.photo()}) {place}/cover;"


def picture(t: Theme, width: float, height: float, style: str = "", *, advert: float = 0.25) -> str:
    size = f"width:{width:.0f}px;height:{height:.0f}px;flex:none;overflow:hidden;{style}"
    if width > 70 and t.chance(advert):
        return _advert(t, width, height, size)
    if t.chance(0.1) and height < 260:
        ground = css(t.pick(WHITE, WHITE, t.tint()))
        return div(
            f"{size}background:{ground} url({t.emblem()}) center/contain no-repeat", region="image"
        )
    frame = t.pick("", "", "", "border:1px solid #bbb;", f"border-radius:{t.radius}px;")
    return div(
        f"{size}{frame}{photo_fill(t)}filter:hue-rotate({t.between(-25, 25)}deg)", region="image"
    )


def _advert(t: Theme, width: float, height: float, size: str) -> str:
    """Returns an advertisement, whose words are labelled as part of the image."""
    type_size = max(min(height / t.between(3, 7), width / t.between(7, 15), 52), 10)
    ground = t.pick(t.colour(), t.colour(), t.shade(), t.tint(), t.main, WHITE)
    other = css(t.pick(ground, t.colour()))
    paint = (
        f"background:linear-gradient({t.between(0, 360)}deg,{css(ground)},{other});{t.ink(ground)}"
    )
    if is_on_photo := t.chance(0.45):
        paint = photo_fill(t) + t.pick(
            "color:#fff;text-shadow:0 1px 4px #000;", "color:#fff;", t.ink(WHITE)
        )
    words = div(
        f"flex:1;padding:{type_size / 2}px;text-align:{t.pick('left', 'left', 'center')}",
        div(f"font:{t.pick(400, 700)} {type_size}px/1.1 '{t.display_font()}'", t.words(2, 6)),
        t.maybe(div(f"font-size:{max(type_size / 2, 9)}px", t.words(3, 12)), 0.6),
        t.maybe(button(t), 0.35),
    )
    side = f"width:{t.between(25, 60)}%;align-self:stretch;"
    fade = t.maybe("mask:radial-gradient(#000 45%,#0000 75%);", 0.4)
    emblem = f"background:url({t.emblem()}) center/70% no-repeat;"
    parts = [
        words,
        div(side + ("" if is_on_photo else t.pick(*[photo_fill(t) + fade] * 3, emblem))),
    ]
    t.random.shuffle(parts)
    style = f"{size}{paint}display:flex;align-items:center;border-radius:{t.radius}px;"
    return div(
        style + ("border:1px solid #ccc;" if ground == WHITE else ""), *parts, region="image"
    )


def button(t: Theme) -> str:
    decoration = f"{t.fill(t.pick(t.accent, t.main, t.tint()))}border-radius:{t.radius}px;"
    box = (
        f"display:inline-block;padding:.3em {t.between(6, 20)}px;margin-top:.4em;white-space:nowrap"
    )
    return div(decoration + box, t.name())


def icon(t: Theme, side: int, region: str = "") -> str:
    size = f"width:{side}px;height:{side}px;flex:none;"
    if t.chance(0.5):
        return div(f"{size}background:url({t.emblem()}) center/contain no-repeat", region=region)
    letter = f"text-align:center;font:700 {side * 0.7}px/{side}px sans-serif;"
    shape = f"border-radius:{t.pick(2, 4, side)}px;{t.fill(t.colour())}"
    return div(size + letter + shape, t.words(1, 1)[0], region=region)


def icons(t: Theme) -> str:
    side, region = t.between(16, 32), t.pick("image", "image", "")
    return row(*(icon(t, side, region) for _ in range(t.between(2, 6))), gap=t.between(3, 8))


def logo(t: Theme, height: int) -> str:
    type_size = min(max(height * t.random.uniform(0.35, 0.8), 17), 54)
    font = f"{t.pick('', '', '', 'italic')} {t.pick(400, 700, 700, 900)} {type_size}px/1.05"
    colour = t.pick("inherit", "var(--link)", "var(--link)", css(t.accent))
    case = t.pick("none", "uppercase", "uppercase", "lowercase")
    name = t.pick(t.name(), t.name(1)[:4], f"{t.name(1)}<a>{t.name(1)[:5]}</a>", t.name(3))
    if height > 55 and t.chance(0.25):
        name, font = f"{t.name()}<br>{t.name()}", f"{t.pick(400, 700)} {height // 3}px/1.05"
    words = div(
        "white-space:nowrap;max-width:430px;overflow:hidden",
        div(f"font:{font} '{t.display_font()}';color:{colour};text-transform:{case}", name),
        t.maybe(div(f"font-size:{t.between(9, 15)}px", t.words(2, 6)), 0.4),
    )
    hue = f"filter:hue-rotate({t.between(0, 360)}deg)"
    emblem = f'<img src="{t.emblem()}" style="height:{height}px;max-width:330px;{hue}">'
    small = emblem.replace("max-width:330px", f"max-width:{height * 1.4}px")
    seal = div(
        f"width:{height}px;height:{height}px;flex:none;border-radius:50%;{photo_fill(t)}"
        f"border:{height // 9}px double {css(t.strong())}"
    )
    parts = t.pick(
        [words], [words], [emblem], [small, words], [small, words], [seal, words], [words, small]
    )
    room = f"padding:{t.between(0, 10)}px {t.between(0, 14)}px;"
    if t.clutter(0.4):
        room = "padding:" + " ".join(f"{t.between(2, most)}px" for most in (24, 90, 24, 36)) + ";"
    plate = t.maybe(t.fill(t.pick(t.strong(), WHITE)), 0.12)
    stack = t.maybe("flex-direction:column;", 0.08)
    style = (
        f"display:flex;flex:none;align-items:center;gap:{t.between(2, 12)}px;{stack}{room}{plate}"
    )
    return div(style, *parts, region="logo")
