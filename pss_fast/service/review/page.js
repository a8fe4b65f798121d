// Ties the keys, the grid and the detail view to the server.

import { Decisions } from "./decisions.js";
import { Grid, counted } from "./grid.js";

const RETRY_MS = 3000;
const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((node) => [node.id, node]));
const grid = new Grid(ui.grid, ui.sheet, (index, isDouble) => { select(index); if (isDouble) zoom(); });
let stream = null;
let queue = Promise.resolve(); // requests go one at a time, as each save names the revision before it

function tell(message, isError = false) {
  ui.status.textContent = message;
  ui.status.className = isError ? "error" : "";
}

async function ask(path, body) {
  const response = await fetch(path, body && { method: "POST", body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const inTurn = (step) => (queue = queue.then(step).catch((error) => tell(error.message, true)));
const isUnsaved = () => stream !== null && stream.saved !== stream.decisions.letters;
const pictureOf = (index, size) => `streams/${stream.id}/${size}/${stream.pages[index].page}`;

// `leaving` is a held scan that has just been released.
async function listStreams(leaving) {
  const streams = (await ask("streams")).filter(({ id }) => id !== leaving);
  ui.streams.replaceChildren(...streams.map(({ id, name }) => new Option(name, id)));
  if (streams.length) return open((streams.find(({ id }) => `#${id}` === location.hash) ?? streams[0]).id);
  close();
  ui.counts.textContent = "Nothing to review yet.";
  setTimeout(() => inTurn(() => listStreams(leaving)), RETRY_MS);
}

function close() {
  stream = null;
  grid.show(null);
  ui.detail.hidden = ui.zoom.hidden = ui.next.disabled = ui.undo.disabled = ui.finish.disabled = true;
  ui.counts.textContent = "";
}

async function open(id) {
  if (isUnsaved()) {
    ui.streams.value = stream.id;
    throw new Error("This scan has changes that are not saved.");
  }
  close();
  ui.streams.value = id;
  history.replaceState(null, "", `#${id}`);
  const shown = await ask(`streams/${id}`);
  stream = { ...shown, id, saved: shown.decisions, decisions: new Decisions(shown.decisions, shown.pages) };
  document.title = `${shown.source} · pss-fast review`;
  ui.finish.textContent = shown.held ? "Finish and release" : "Finish and write documents";
  ui.detail.hidden = ui.finish.disabled = false;
  grid.show(stream.decisions, pictureOf);
  select(Math.max(stream.decisions.nextDoubt(-1, 1), 0));
  ui.grid.focus();
}

function select(index) {
  if (index in stream.pages) grid.reveal(index);
  showDetail(grid.selected);
}

function showPicture(image, index, size) {
  if (index < 0) return image.removeAttribute("src");
  image.alt = stream.pages[index].role === "unreadable" ? "This page cannot be shown." : "";
  if (image.getAttribute("src") !== pictureOf(index, size)) image.src = pictureOf(index, size);
}

function showDetail(index) {
  const { decisions, pages } = stream;
  const { page, role, reasons, start_probability: chance } = pages[index];
  const before = decisions.neighbour(index, -1);
  const [starts, isOut, isDoubtful] = [decisions.starts(index), decisions.isLeftOut(index), decisions.isDoubtful(index)];
  const verdict = isOut ? "is left out" : `${starts ? "starts" : "continues"} document ${decisions.documentOf[index]}`;
  ui.decision.textContent = `${isDoubtful ? "Doubtful: page" : "Page"} ${page} ${verdict}`;
  ui.decision.className = isDoubtful ? "doubtful" : "";
  ui.chance.textContent = role === "content" ? `Start probability ${Math.round(100 * chance)}%` : "";
  ui.reasons.replaceChildren(...reasons.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
  ui["before-caption"].textContent = before < 0 ? "" : `Page ${pages[before].page}`;
  ui["current-caption"].textContent = `Page ${page}`;
  ui["zoom-caption"].textContent = `${ui.decision.textContent} · Z closes`;
  showPicture(ui.before, before, "medium");
  showPicture(ui.current, index, "medium");
  showPicture(ui.large, ui.zoom.hidden ? -1 : index, "large");
  ui.gap.className = starts ? "cut" : "";
  ui["toggle-label"].textContent = starts ? "Join" : "Cut";
  ui["leave-label"].textContent = isOut ? "Put back" : "Leave out";
  ui.toggle.disabled = !decisions.canToggle(index);
  ui.undo.disabled = !decisions.canUndo;
  ui.next.disabled = !decisions.doubts;
  const counts = [[decisions.lengths.length, "document"], [pages.length, "page"], [decisions.doubts, "doubtful cut"]];
  ui.counts.textContent = counts.map((pair) => counted(...pair)).join(" · ");
}

async function send(verb) {
  const decisions = stream.decisions.letters;
  const answer = await ask(`streams/${stream.id}/${verb}`, { revision: stream.revision, decisions });
  Object.assign(stream, { revision: answer.revision, saved: decisions });
  return answer;
}

function save() {
  if (isUnsaved()) tell("Saving…");
  inTurn(async () => {
    if (!isUnsaved()) return;
    try {
      await send("save");
    } catch (error) {
      setTimeout(() => inTurn(() => isUnsaved() && void save()), RETRY_MS);
      throw new Error(`Not saved: ${error.message}`);
    }
    if (!isUnsaved()) tell(stream.held ? "Saved" : "Saved. Finish writes the documents.");
  });
}

function finish() {
  const { doubts } = stream.decisions;
  if (doubts && !confirm(`Accept ${counted(doubts, "doubtful cut")} unseen?`)) return;
  const finishing = stream;
  inTurn(async () => {
    if (stream !== finishing) return;
    tell("Writing…");
    stream.decisions.acceptAll();
    select(grid.selected);
    const { error, documents } = await send("finish");
    if (error) throw new Error(error);
    tell(`${stream.source}: ${stream.held ? "released" : "wrote"} ${counted(documents, "document")}`);
    if (stream.held) await listStreams(stream.id);
  });
}

function zoom() {
  ui.zoom.hidden = !ui.zoom.hidden;
  select(grid.selected);
}

const move = (by) => select(Math.min(Math.max(grid.selected + by, 0), stream.pages.length - 1));
const jump = (step) => select(stream.decisions.nextDoubt(grid.selected, step));
const edit = (name) => () => { select(stream.decisions[name](grid.selected) ?? grid.selected); save(); };
const screenful = () => grid.columns * Math.max(Math.floor(ui.grid.clientHeight / grid.cellHeight), 1);
const keys = {
  " ": edit("toggleCut"),
  x: edit("toggleLeftOut"),
  u: edit("undo"),
  r: edit("redo"),
  enter: () => { edit("accept")(); jump(1); },
  n: () => jump(1),
  p: () => jump(-1),
  z: zoom,
  escape: () => ui.zoom.hidden || zoom(),
  "+": () => grid.scale(1.4),
  "=": () => grid.scale(1.4),
  "-": () => grid.scale(1 / 1.4),
  arrowleft: () => move(-1),
  arrowright: () => move(1),
  arrowup: () => (ui.zoom.hidden ? move(-grid.columns) : ui.zoom.scrollBy(0, -200)),
  arrowdown: () => (ui.zoom.hidden ? move(grid.columns) : ui.zoom.scrollBy(0, 200)),
  pageup: () => move(-screenful()),
  pagedown: () => move(screenful()),
  home: () => move(-Infinity),
  end: () => move(Infinity),
};

addEventListener("keydown", (event) => {
  let key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) key = { z: event.shiftKey ? "r" : "u", y: "r" }[key];
  const isForControl = event.target === ui.streams || (event.target.matches("button") && [" ", "enter"].includes(key));
  if (!stream || event.altKey || isForControl || !Object.hasOwn(keys, key)) return;
  event.preventDefault();
  // A key that is held down must not accept one doubt after another.
  if (!(event.repeat && [" ", "x", "enter"].includes(key))) keys[key]();
});
const clicks = { next: keys.n, undo: keys.u, toggle: keys[" "], accept: keys.enter, leave: keys.x, magnify: zoom, pair: zoom, zoom, finish };
for (const [id, action] of Object.entries(clicks)) {
  ui[id].addEventListener("click", () => { action(); ui.grid.focus(); });
}
ui.streams.addEventListener("change", ({ target: { value } }) => inTurn(() => { tell(""); return open(value); }));
addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
close();
inTurn(listStreams);
