// What has been decided about each page, with its history. As on the server, a page has one letter:
// s starts a document, f follows, x is left out; a capital is still in doubt.

export class Decisions {
  #undone = [];
  #done = [];

  constructor(letters, pages) {
    this.pages = pages;
    this.#adopt(letters);
  }

  starts(index) { return this.letters[index].toLowerCase() === "s"; }
  isLeftOut(index) { return this.letters[index].toLowerCase() === "x"; }
  isDoubtful(index) { return this.letters[index] < "a"; }
  get canUndo() { return this.#done.length > 0; }

  // The nearest page in that direction that is in a document, or -1.
  neighbour(index, step) {
    do index += step; while (index in this.pages && this.isLeftOut(index));
    return index in this.pages ? index : -1;
  }

  // It goes round the ends. -1 if there is none.
  nextDoubt(index, step) {
    const count = this.pages.length;
    for (let distance = 1; distance <= count; distance++) {
      const other = (index + step * distance + count) % count;
      if (this.isDoubtful(other)) return other;
    }
    return -1;
  }

  canToggle(index) { return !this.isLeftOut(index) && this.neighbour(index, -1) >= 0; }

  toggleCut(index) {
    if (this.canToggle(index)) this.#change(index, { [index]: this.starts(index) ? "f" : "s" });
  }

  accept(index) { this.#change(index, { [index]: this.letters[index].toLowerCase() }); }

  toggleLeftOut(index) {
    const next = this.neighbour(index, 1);
    const isBlank = this.pages[index].role === "blank";
    const changes = {};
    if (this.isLeftOut(index)) {
      const opens = this.neighbour(index, -1) < 0;
      changes[index] = isBlank && !opens ? "f" : "s";
      if (isBlank && opens && next >= 0) changes[next] = "f";
    } else {
      // A printed page goes as a separator, so a document starts after it.
      changes[index] = "x";
      if (next >= 0 && (this.starts(index) || !isBlank)) changes[next] = "s";
    }
    this.#change(index, changes);
  }

  acceptAll() { this.#adopt(this.letters.toLowerCase()); }

  // Each returns the page that the step was about, or -1.
  undo() { return this.#step(this.#done, this.#undone); }
  redo() { return this.#step(this.#undone, this.#done); }

  #change(index, changes) {
    if (Object.entries(changes).every(([page, letter]) => this.letters[page] === letter)) return;
    this.#undone.length = 0;
    this.#done.push([index, this.#apply(changes)]);
  }

  #step(from, to) {
    if (!from.length) return -1;
    const [index, changes] = from.pop();
    to.push([index, this.#apply(changes)]);
    return index;
  }

  // Returns the changes that lead back.
  #apply(changes) {
    const letters = [...this.letters];
    const back = {};
    for (const [page, letter] of Object.entries(changes)) [back[page], letters[page]] = [letters[page], letter];
    this.#adopt(letters.join(""));
    return back;
  }

  #adopt(letters) {
    this.letters = letters;
    this.documentOf = new Int32Array(letters.length);
    this.lengths = [];
    this.doubts = 0;
    for (let index = 0; index < letters.length; index++) {
      if (this.starts(index)) this.lengths.push(0);
      if (!this.isLeftOut(index)) this.lengths[this.lengths.length - 1]++;
      this.documentOf[index] = this.lengths.length;
      this.doubts += this.isDoubtful(index);
    }
  }
}
