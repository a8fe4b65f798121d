// Ties the keys, the buttons and the views to the server, which makes and saves each edit.

import { prepareDetail, showDetail, ui } from "./detail.js";
import { Grid, counted } from "./grid.js";
import { Scan } from "./state.js";

const RETRY_MS = 1000;
const LOOK_MS = 700; // for which the next scan cannot be finished, as it cannot have been seen
const grid = new Grid(ui.grid, ui.sheet, (index, isDouble) => inTurn(() => { select(index); if (isDouble) zoom(); }));
let scan = null;
let unsaved = null; // the edit that could not be saved; no other is made until it is
let queue = Promise.resolve(); // Steps go one at a time, as each edit names the revision before it.

function tell(message, isError = false) {
  ui.status.textContent = message;
  ui.status.className = isError ? "error" : "";
}

async function ask(path, body) {
  const response = await fetch(path, body && { method: "POST", body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

const inTurn = (step) => (queue = queue.then(step).catch((error) => tell(error.message, true)));
const later = (step) => setTimeout(() => inTurn(step), RETRY_MS);

// Opens the scan in the address, or else the next unfinished one after `finished`.
async function listStreams(finished) {
  const streams = await ask("streams");
  const done = streams.filter((one) => one.finished).length;
  ui.streams.replaceChildren(...streams.map(({ id, name, finished }) => new Option(`${finished ? "✓ " : ""}${name}`, id)));
  ui.finished.textContent = streams.length > 1 ? `${done} of ${streams.length} finished` : "";
  const at = streams.findIndex(({ id }) => id === finished);
  const inTurnAfter = [...streams.slice(at + 1), ...streams.slice(0, at + 1)];
  const wanted = finished ? null : streams.find(({ id }) => `#${id}` === location.hash || localStorage.getItem(id));
  const chosen = wanted ?? inTurnAfter.find((one) => !one.finished) ?? streams[Math.max(at, 0)];
  if (chosen) return open(chosen.id);
  close();
  ui.counts.textContent = "Nothing to review yet.";
  later(() => listStreams(finished));
}

function close() {
  scan = null;
  grid.show(null);
  ui.detail.hidden = ui.progress.hidden = true;
  for (const id of ["next", "undo", "redo", "finish"]) ui[id].disabled = true;
  ui.counts.textContent = "";
}

async function open(id) {
  close();
  ui.streams.value = id;
  history.replaceState(null, "", `#${id}`);
  scan = new Scan(id, await ask(`streams/${id}`));
  document.title = `${scan.source} · pss-fast review`;
  ui.finish.textContent = scan.held ? "Finish and release" : scan.kept ? "Finish" : "Finish and write documents";
  ui.detail.hidden = ui.progress.hidden = ui.finish.disabled = false;
  prepareDetail(scan);
  grid.show(scan);
  select(scan.doubts ? scan.next ?? 0 : 0);
  ui.grid.focus();
  watchLearning(scan);
  await saveWhatWasLeft();
}

async function watchLearning(watched) {
  while (scan === watched && scan.learning === "preparing") {
    await new Promise((resolve) => setTimeout(resolve, 300));
    watched.learning = (await ask(`streams/${watched.id}/learning`).catch(() => watched)).learning;
    if (scan === watched) select(grid.selected);
  }
}

// Saves the edit that the browser kept when the server stopped.
async function saveWhatWasLeft() {
  const left = JSON.parse(localStorage.getItem(scan.id));
  localStorage.removeItem(scan.id);
  if (left?.revision !== scan.revision) return; // It was saved after all, or is outdated.
  select(left.edit.index);
  await send(left.edit);
}

function select(index) {
  if (index in scan.pages) grid.reveal(index);
  showDetail(scan, grid.selected);
}

function block(edit, message) {
  unsaved = edit;
  document.body.classList.toggle("blocked", Boolean(edit));
  ui.streams.disabled = ui.values.inert = Boolean(edit);
  ui.problem.textContent = message ?? "";
  if (edit) tell("Not saved", true);
}

// Has the server make an edit, and says whether it has. One that is not saved is tried until it is.
async function send(edit) {
  const request = { revision: scan.revision, edit };
  if ("index" in edit) localStorage.setItem(scan.id, JSON.stringify(request));
  if (!unsaved) tell(edit.kind === "finish" ? "Writing…" : "Saving…");
  try {
    scan.adopt({ about: null, ...(await ask(`streams/${scan.id}/edit`, request)) });
  } catch (error) {
    if (error.status === 422 || error.status === 409) localStorage.removeItem(scan.id);
    if (error.status === 422) {
      block(null, error.message);
      tell("Not done", true);
      return false;
    }
    const isGone = !error.status || error.status === 403;
    const cause = isGone ? "the server has stopped. Start it again, and open the address that it prints" : error.message;
    block(edit, `Not saved: ${cause}.${error.status === 409 ? "" : " Your last edit is kept."}`);
    if (error.status !== 409 && error.status !== 403) later(() => send(edit));
    return false;
  }
  localStorage.removeItem(scan.id);
  block(null);
  tell(scan.held || scan.kept ? "Saved" : "Saved. Finish writes the documents.");
  select(scan.about ?? grid.selected);
  return true;
}

async function finish() {
  const { id, source, held, doubts, printedLeftOut: out } = scan;
  if (out.length && !confirm(`These printed pages are left out, and will be in no document: ${out.join(", ")}. Finish?`)) return;
  if (doubts && !confirm(`Accept ${counted(doubts, "doubtful cut")} unseen?`)) return;
  if (!(await send({ kind: "finish" }))) return;
  const message = `${source}: ${held ? "released" : scan.kept ? "saved" : "wrote"} ${counted(scan.lengths.length, "document")}`;
  await listStreams(id).finally(() => tell(message));
  ui.finish.disabled = true;
  setTimeout(() => (ui.finish.disabled = !scan), LOOK_MS);
}

function zoom() {
  document.body.classList.toggle("zoom");
  select(grid.selected);
}

const isZoomed = () => document.body.classList.contains("zoom");
const move = (by) => select(Math.min(Math.max(grid.selected + by, 0), scan.pages.length - 1));
const jump = (step, test) => select(scan.following(grid.selected, step, test));
const screenful = () => grid.columns * Math.max(Math.floor(ui.grid.clientHeight / grid.cellHeight), 1);
const change = (kind, value) => scan.canEdit(grid.selected) && send({ kind, index: grid.selected, value });

// The most useful question or, if that is the one on show, the next doubt in the scan.
function nextQuestion() {
  if (scan.next !== null && scan.next !== grid.selected) select(scan.next);
  else jump(1, (index) => scan.isDoubtful(index));
}

const edits = {
  " ": () => scan.canToggle(grid.selected) && change("answer", !scan.starts(grid.selected)),
  enter: async () => {
    if (!scan.canEdit(grid.selected) || (await change("answer", scan.starts(grid.selected)))) nextQuestion();
  },
  x: () => change("leave", !scan.isLeftOut(grid.selected)),
  t: () => change("turn"),
  u: () => send({ kind: "undo" }),
  r: () => send({ kind: "redo" }),
};
const views = {
  n: nextQuestion,
  p: () => jump(-1, (index) => scan.isDoubtful(index)),
  m: () => jump(1, (index) => scan.moved.has(index)),
  z: zoom,
  escape: () => isZoomed() && zoom(),
  "+": () => grid.scale(1.4),
  "=": () => grid.scale(1.4),
  "-": () => grid.scale(1 / 1.4),
  arrowleft: () => move(-1),
  arrowright: () => move(1),
  arrowup: () => (isZoomed() ? ui.pair.scrollBy(0, -200) : move(-grid.columns)),
  arrowdown: () => (isZoomed() ? ui.pair.scrollBy(0, 200) : move(grid.columns)),
  pageup: () => move(-screenful()),
  pagedown: () => move(screenful()),
  home: () => move(-Infinity),
  end: () => move(Infinity),
};

// Runs a step in its turn, unless another scan has opened meanwhile.
function act(step, isEdit) {
  const shown = scan;
  if (shown && !(isEdit && unsaved)) inTurn(() => scan === shown && !(isEdit && unsaved) && step());
}

const press = (key) => act(edits[key] ?? views[key], Object.hasOwn(edits, key));

addEventListener("keydown", (event) => {
  if (event.target.matches("input")) return void (event.key === "Enter" && ui.grid.focus());
  let key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) key = { z: event.shiftKey ? "r" : "u", y: "r" }[key];
  const isForControl = event.target === ui.streams || (event.target.matches("button") && [" ", "enter"].includes(key));
  if (event.altKey || isForControl || !(Object.hasOwn(edits, key) || Object.hasOwn(views, key))) return;
  event.preventDefault();
  // A key that is held down must not accept one doubt after another.
  if (!(event.repeat && Object.hasOwn(edits, key))) press(key);
});

const buttons = {
  next: "n", undo: "u", redo: "r", moved: "m", toggle: " ", accept: "enter", leave: "x", turn: "t",
  magnify: "z", pair: "z", earlier: "arrowleft", later: "arrowright", larger: "+", smaller: "-",
};
const MAY_REPEAT = ["earlier", "later", "larger", "smaller"];
for (const [id, key] of Object.entries(buttons)) {
  ui[id].addEventListener("click", ({ detail }) => {
    if (detail < 2 || MAY_REPEAT.includes(id)) press(key); // A double click acts once.
    ui.grid.focus();
  });
}
ui.finish.addEventListener("click", ({ detail }) => {
  if (detail < 2) act(finish, true);
  ui.grid.focus();
});
ui.values.addEventListener("change", ({ target: { name, value, dataset } }) => {
  const edit = { kind: "type", index: Number(dataset.index), key: name, value };
  act(() => send(edit), true);
});
ui.streams.addEventListener("change", ({ target: { value } }) => inTurn(() => { tell(""); return open(value); }));
close();
inTurn(() => listStreams());
