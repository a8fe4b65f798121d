// What the server last said about a scan. A page has one letter: s starts a document, f follows,
// x is left out; a capital is still in doubt.

export class Scan {
  constructor(id, shown) {
    this.id = id;
    this.adopt(shown);
  }

  adopt(state) {
    Object.assign(this, state);
    for (const name of ["moved", "answered", "changed", "delivered"]) this[name] = new Set(state[name]);
    this.documentOf = new Int32Array(this.pages.length);
    this.firstPages = [];
    this.lengths = [];
    this.doubts = 0;
    for (let index = 0; index < this.pages.length; index++) {
      if (this.starts(index)) {
        this.lengths.push(0);
        this.firstPages.push(this.pages[index].page);
      }
      if (!this.isLeftOut(index)) this.lengths[this.lengths.length - 1]++;
      this.documentOf[index] = this.lengths.length;
      this.doubts += this.isDoubtful(index);
    }
  }

  starts(index) { return this.decisions[index].toLowerCase() === "s"; }
  isLeftOut(index) { return this.decisions[index].toLowerCase() === "x"; }
  isDoubtful(index) { return this.decisions[index] < "a"; }
  canEdit(index) { return !this.delivered.has(index); }

  canToggle(index) {
    const before = this.neighbour(index, -1);
    return !this.isLeftOut(index) && before >= 0 && this.canEdit(index) && this.canEdit(before);
  }

  // The nearest page in that direction that is in a document, or -1.
  neighbour(index, step) {
    do index += step; while (index in this.pages && this.isLeftOut(index));
    return index in this.pages ? index : -1;
  }

  // The next page that passes the test. It goes round the ends, and gives -1 if there is none.
  following(index, step, test) {
    const count = this.pages.length;
    for (let distance = 1; distance <= count; distance++) {
      const other = (index + step * distance + count) % count;
      if (test(other)) return other;
    }
    return -1;
  }

  get printedLeftOut() {
    const isPrinted = ({ role }) => role === "content" || role === "unreadable";
    return this.pages.filter((page, index) => this.isLeftOut(index) && isPrinted(page)).map(({ page }) => page);
  }

  pictureOf(index, size) {
    const { page } = this.pages[index];
    return `streams/${this.id}/${size}/${page}/${this.rotations[page] ?? "upright"}`;
  }
}
