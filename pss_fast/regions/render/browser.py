"""Drives a headless Chromium that can load one folder, and nothing else."""

import asyncio
import base64
import io
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes, urlsplit

from PIL import Image

from pss_fast.errors import OptionError, PageError, cause, needs_extra
from pss_fast.regions.screenshot import MAX_PIXELS
from pss_fast.regions.shapes import Region

PAGE_SECONDS = 60

# Pages load from this name, not from file://, under which a script could show any local file.
_HOST = "site.invalid"
_OFFLINE = (
    "--host-resolver-rules=MAP * ~NOTFOUND",  # addresses too, and what no route sees: WebSockets
    "--no-proxy-server",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_REGIONS = Path(__file__).with_name("regions.js")
# Scrolls past what appears only then, and ends the animations, so that boxes and picture agree.
_SETTLE = """async (limit) => {
  const pause = (ms) => new Promise((done) => setTimeout(done, ms));
  const height = () => Math.min(document.documentElement.scrollHeight, limit);
  const images = [...document.images];
  for (const image of images) image.loading = "eager";
  await Promise.allSettled([document.fonts.ready, ...images.map((image) => image.decode())]);
  if (document.scripts.length) {
    for (let top = 0, end = height(); top < end; top += innerHeight / 2) {
      scrollTo({top, behavior: "instant"});
      await pause(60);
    }
    scrollTo({top: 0, behavior: "instant"});
    await pause(700);
    for (let timer = setTimeout(() => {}); timer > 0; timer--) clearTimeout(timer);
    window.requestAnimationFrame = () => 0;
  }
  for (const animation of document.getAnimations()) {
    try { animation.finish(); } catch { animation.pause(); }
  }
  return document.documentElement.scrollHeight;
}"""
# How much a page hides that scrolls in a pane of its own, as web applications do.
_HIDDEN = """() => document.documentElement.scrollHeight > innerHeight ? 0 : Math.max(0,
  ...[...document.querySelectorAll("body, body *")]
    .filter((pane) => pane.clientHeight > innerHeight / 2 && pane.clientWidth > innerWidth / 2)
    .filter((pane) => /auto|scroll/.test(getComputedStyle(pane).overflowY))
    .map((pane) => pane.scrollHeight - pane.clientHeight))"""


@dataclass(frozen=True)
class Window:
    width: int = 1280  # in CSS pixels, as the heights are
    density: float = 1
    max_height: int = 20_000

    @property
    def height(self) -> int:
        """The height of a usual screen of this width."""
        return max(800, self.width * 9 // 16)


@dataclass(frozen=True)
class RenderedPage:
    image: Image.Image
    regions: list[Region]
    is_cut: bool  # the page goes on below


@asynccontextmanager
async def open_browser() -> AsyncIterator[Any]:
    with needs_extra("render"):
        from playwright.async_api import Error, async_playwright
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        raise OptionError("this needs Chromium on the PATH; on Debian: apt install chromium")
    async with async_playwright() as driver:
        try:
            # Chromium refuses to start its sandbox as root.
            browser = await driver.chromium.launch(
                executable_path=program,
                args=[*_OFFLINE, "--disable-gpu"],
                chromium_sandbox=os.geteuid() != 0,
            )
        except Error as error:
            raise OptionError(f"Chromium does not start: {cause(error)[:400]}") from error
        yield browser


def _type_of(file: Path) -> str | None:
    """Returns an HTML file's content type, since Chromium does not detect UTF-8 from a server."""
    if file.suffix.lower() not in (".html", ".htm"):
        return None
    data = file.read_bytes()
    is_utf8 = data.decode(errors="ignore").encode() == data
    return "text/html; charset=utf-8" if is_utf8 else "text/html"


class Tab:
    """A browser tab. It is reused, since starting its process takes longer than a page."""

    def __init__(self, browser: Any, folder: Path) -> None:
        self._browser, self._folder = browser, folder.resolve()
        self._page: Any = None
        self._density = 0.0

    async def capture(self, file: Path, window: Window) -> RenderedPage:
        """Renders a file, which is relative to the folder, and reads its regions from the DOM."""
        from playwright.async_api import Error

        try:
            async with asyncio.timeout(PAGE_SECONDS):
                return await self._capture(file, window)
        except (TimeoutError, Error, ValueError, TypeError) as error:
            await self._close()
            late = isinstance(error, TimeoutError)
            why = f"it is not ready after {PAGE_SECONDS} s" if late else cause(error)[:200]
            raise PageError(why) from error

    async def _capture(self, file: Path, window: Window) -> RenderedPage:
        # Below 1, Chromium would draw tiny letters, where a screenshot has shrunk ones.
        if self._density != (density := max(window.density, 1)):
            await self._open(density)
        page = self._page
        await page.set_viewport_size({"width": window.width, "height": window.height})
        answer = await page.goto(f"http://{_HOST}/{quote(os.fsencode(file.as_posix()))}", timeout=0)
        if not answer.ok:
            raise PageError(
                "it cannot be read, is hidden, or is a link that leads out of the folder"
            )
        limit = min(window.max_height, int(MAX_PIXELS / (window.width * density**2)) - 1)
        full_height = await page.evaluate(_SETTLE, limit)
        if hidden := await page.evaluate(_HIDDEN):
            full_height = window.height + hidden
            await page.set_viewport_size({"width": window.width, "height": min(full_height, limit)})
            await page.evaluate(_SETTLE, limit)
        height = min(max(full_height, window.height), limit)
        found = await page.evaluate(_REGIONS.read_text("utf-8"))
        if urlsplit(page.url).hostname != _HOST:
            raise PageError("it leads to the network")
        clip = {"x": 0, "y": 0, "width": window.width, "height": height, "scale": density}
        options = {"clip": clip, "captureBeyondViewport": True, "optimizeForSpeed": True}
        png = (await self._protocol.send("Page.captureScreenshot", options))["data"]
        image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
        size = round(window.width * window.density), round(height * window.density)
        regions = [
            Region.of_box(str(label), (*box[:3], min(box[3], height))).scaled(window.density)
            for label, *box in found
            if box[1] < height
        ]
        return RenderedPage(
            image.resize(size, Image.Resampling.LANCZOS), regions, full_height > height
        )

    async def _open(self, density: float) -> None:
        await self._close()
        context = await self._browser.new_context(
            device_scale_factor=density,
            service_workers="block",
            accept_downloads=False,
            reduced_motion="reduce",
        )
        await context.route("**/*", self._answer)
        self._page, self._density = await context.new_page(), density
        self._protocol = await context.new_cdp_session(self._page)

    async def _close(self) -> None:
        page, self._page, self._density = self._page, None, 0
        if page:
            await page.context.close()

    async def _answer(self, route: Any) -> None:
        address = urlsplit(route.request.url)
        if address.hostname != _HOST:
            await route.abort()
            return
        try:
            file = (
                self._folder / os.fsdecode(unquote_to_bytes(address.path)).lstrip("/")
            ).resolve()
            inside = file.relative_to(self._folder).parts  # a ValueError if it is outside
            is_served = file.is_file() and not any(part.startswith(".") for part in inside)
            if not is_served:
                raise FileNotFoundError
            await route.fulfill(path=file, content_type=_type_of(file))
        except (OSError, ValueError, RuntimeError):  # the last is a loop of links
            await route.fulfill(status=404, body="")
