// The thumbnails. Only the rows in sight exist, and a cut moves no page from its place.

const SPARE_ROWS = 1;
const PICTURE_DELAY_MS = 60; // a row that is only scrolled past asks for no pictures
const MAX_HEIGHT = 16e6; // browsers cannot scroll much further

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function element(parent, tag, className) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

export class Grid {
  #cells = new Map();
  #width = 140;
  #timer;

  constructor(view, sheet, onPick) {
    Object.assign(this, { view, sheet });
    view.addEventListener("scroll", () => this.draw());
    for (const type of ["click", "dblclick"]) {
      sheet.addEventListener(type, (event) => {
        const cell = event.target.closest(".cell");
        if (cell) onPick(Number(cell.dataset.index), type === "dblclick");
      });
    }
    new ResizeObserver(() => this.reveal(this.selected)).observe(view);
  }

  // Without a scan, it is empty.
  show(scan) {
    Object.assign(this, { scan, selected: 0 });
    this.#cells.clear();
    this.sheet.replaceChildren();
    this.sheet.style.height = 0;
  }

  scale(factor) {
    this.#width = Math.min(Math.max(this.#width * factor, 90), 560);
    this.reveal(this.selected);
  }

  reveal(index) {
    if (!this.scan) return;
    this.selected = index;
    const count = this.scan.pages.length;
    const room = this.sheet.clientWidth;
    if (!room) return; // zoom has taken it
    const fewest = Math.ceil(Math.sqrt((2 * room * count) / MAX_HEIGHT));
    this.columns = Math.max(Math.round(room / this.#width), fewest, 1);
    this.cellWidth = Math.floor(room / this.columns);
    this.cellHeight = Math.round(1.3 * this.cellWidth) + 36;
    this.sheet.style.height = `${Math.ceil(count / this.columns) * this.cellHeight}px`;

    const top = Math.floor(index / this.columns) * this.cellHeight;
    const slack = this.view.clientHeight - this.cellHeight;
    if (top < this.view.scrollTop || top > this.view.scrollTop + slack) this.view.scrollTop = top - slack / 2;
    this.draw();
  }

  draw() {
    if (!this.scan) return;
    const rowAt = (offset) => Math.floor((this.view.scrollTop + offset) / this.cellHeight);
    const first = Math.max(rowAt(0) - SPARE_ROWS, 0) * this.columns;
    const end = Math.min((rowAt(this.view.clientHeight) + 1 + SPARE_ROWS) * this.columns, this.scan.pages.length);
    for (const [index, cell] of this.#cells) {
      if (index >= first && index < end) continue;
      cell.picture.removeAttribute("src");
      cell.root.remove();
      this.#cells.delete(index);
    }
    for (let index = first; index < end; index++) this.#drawCell(index);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#loadPictures(), PICTURE_DELAY_MS);
  }

  #drawCell(index) {
    if (!this.#cells.has(index)) {
      const root = element(this.sheet, "div", "cell");
      root.dataset.index = index;
      root.setAttribute("role", "option");
      const picture = element(element(root, "div", "band"), "img", "");
      this.#cells.set(index, { root, picture, title: element(root, "div", "title"), number: element(root, "div", "number") });
    }
    const { root, title, number } = this.#cells.get(index);
    const { scan } = this;
    const { page, role } = scan.pages[index];
    const ordinal = scan.documentOf[index];
    const states = {
      odd: ordinal % 2 === 0,
      starts: scan.starts(index),
      out: scan.isLeftOut(index),
      doubtful: scan.isDoubtful(index),
      moved: scan.moved.has(index),
      delivered: !scan.canEdit(index),
      selected: index === this.selected,
    };
    for (const [name, holds] of Object.entries(states)) root.classList.toggle(name, holds);
    root.setAttribute("aria-selected", states.selected);
    Object.assign(root.style, {
      left: `${(index % this.columns) * this.cellWidth}px`,
      top: `${Math.floor(index / this.columns) * this.cellHeight}px`,
      width: `${this.cellWidth}px`,
      height: `${this.cellHeight}px`,
    });
    title.textContent = states.starts ? `No. ${ordinal} · ${counted(scan.lengths[ordinal - 1], "page")}` : "";
    const notes = [states.moved ? "moved" : states.doubtful && "doubtful", states.delivered && "delivered", states.out ? "left out" : role !== "content" && role];
    number.textContent = [page, ...notes.filter(Boolean)].join(" · ");
  }

  #loadPictures() {
    if (!this.scan) return;
    const size = this.cellWidth * devicePixelRatio > 330 ? "medium" : "small";
    for (const [index, { picture }] of this.#cells) {
      const address = this.scan.pictureOf(index, size);
      if (picture.getAttribute("src") !== address) picture.src = address;
    }
  }
}
