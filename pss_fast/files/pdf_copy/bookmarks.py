"""Lists the source's bookmarks once, and gives each to the document that it leads into."""

from collections import defaultdict
from typing import NamedTuple

from pikepdf import Array, Dictionary, Name, Object, Pdf, String

from pss_fast.files.pdf_copy.destinations import explicit_destination
from pss_fast.pages.pdf_file import ObjectId


class Bookmark(NamedTuple):
    order: int
    parent: int | None  # its `order`
    title: bytes
    view: bytes  # the rest of the destination, as PDF text
    is_open: bool

    def shifted(self, offset: int) -> "Bookmark":
        """Returns the same bookmark later in the order, to make room for another file's."""
        parent = None if self.parent is None else self.parent + offset
        return self._replace(order=self.order + offset, parent=parent)


def bookmarks_by_page(pdf: Pdf) -> dict[ObjectId, list[Bookmark]]:
    found: dict[ObjectId, list[Bookmark]] = defaultdict(list)
    outline = pdf.Root.get("/Outlines")
    pending: list[tuple[Object | None, int | None]] = []
    if isinstance(outline, Dictionary):
        pending.append((outline.get("/First"), None))
    seen: set[ObjectId] = set()
    while pending:
        item, parent = pending.pop()
        if not isinstance(item, Dictionary) or item.objgen in seen:
            continue
        seen.add(item.objgen)
        pending.append((item.get("/Next"), parent))
        action, title = item.get("/A"), item.get("/Title")
        goes_to = isinstance(action, Dictionary) and action.get("/S") == Name.GoTo
        destination = explicit_destination(pdf, action if goes_to else item.get("/Dest"))
        if destination is not None and isinstance(title, String):
            page, *view = destination.as_list()
            plain = [part for part in view if not (isinstance(part, Object) and part.is_indirect)]
            is_open = isinstance(count := item.get("/Count"), int) and count > 0
            found[page.objgen].append(
                Bookmark(len(seen), parent, bytes(title), Array(plain).unparse(), is_open)
            )
            parent = len(seen)
        pending.append((item.get("/First"), parent))
    return dict(found)


def build_outline(pdf: Pdf, bookmarks: dict[Bookmark, int], pages: dict[int, Object]) -> Object:
    """Builds a document's outline. Each bookmark comes with the number of its page.

    A bookmark whose parent leads into another document moves to the top level.
    """
    root = pdf.make_indirect(Dictionary(Type=Name.Outlines))
    items: dict[int | None, Object] = {}
    ordered = sorted(bookmarks)
    for bookmark in ordered:
        parent = items.get(bookmark.parent, root)
        destination = Array([pages[bookmarks[bookmark]], *Object.parse(bookmark.view).as_list()])
        entries = Dictionary(Title=String(bookmark.title), Parent=parent, Dest=destination)
        item: Object = pdf.make_indirect(entries)
        items[bookmark.order] = item
        if "/Last" in parent:
            item.Prev, parent.Last.Next = parent.Last, item
        else:
            parent.First = item
        parent.Last = item
    # Each count is that of the visible descendants, and negative on a closed item.
    for bookmark in reversed(ordered):
        item = items[bookmark.order]
        below = int(item.get("/Count", 0))
        if below and not bookmark.is_open:
            item.Count, below = -below, 0
        item.Parent.Count = int(item.Parent.get("/Count", 0)) + 1 + below
    return root
