// Shows the selected page beside the one before it, with its decision and its document's values.

import { counted } from "./grid.js";

export const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((node) => [node.id, node]));

const made = (tag, properties) => Object.assign(document.createElement(tag), properties);

// A browser shows an image's old picture until the new one has come, so the element is replaced.
function showPicture(id, scan, index, size) {
  const address = index < 0 ? null : scan.pictureOf(index, size);
  ui[`${id}-caption`].textContent = index < 0 ? "" : `Page ${scan.pages[index].page}`;
  if (ui[id].getAttribute("src") === address) return;
  const image = made("img", { id, alt: scan.pages[index]?.role === "unreadable" ? "This page cannot be shown." : "" });
  if (address) image.src = address;
  ui[id].removeAttribute("src");
  ui[id].replaceWith(image);
  ui[id] = image;
}

function showValues(scan, index) {
  const first = scan.isLeftOut(index) ? null : scan.firstPages[scan.documentOf[index] - 1];
  const own = scan.documents[first];
  ui.values.hidden = !own;
  for (const input of own ? ui.values.querySelectorAll("input") : []) {
    const isTypedIn = input === document.activeElement && input.dataset.first === `${first}`;
    if (!isTypedIn) input.value = own.values[input.name] ?? "";
    Object.assign(input.dataset, { first, index });
    input.placeholder = input.title = own.reasons[input.name] ?? "";
    input.disabled = !scan.canEdit(index);
  }
}

function showProgress(scan) {
  const counts = [[scan.lengths.length, "document"], [scan.pages.length, "page"], [scan.doubts, "doubtful cut"]];
  ui.counts.textContent = counts.map((pair) => counted(...pair)).join(" · ");
  const errors = scan.errors_left < 0.5 ? "Probably no error is left" : `Probably ${counted(Math.round(scan.errors_left), "error")} left`;
  ui.errors.textContent = scan.finished ? "Finished" : `${errors}${scan.is_safe ? ". It is safe to stop" : ""}`;
  ui.errors.className = scan.is_safe || scan.finished ? "safe" : "";
  ui.learning.textContent = { preparing: "Getting ready to learn…", on: "Learning from your answers", off: "" }[scan.learning];
  ui.moved.hidden = !scan.moved.size;
  ui["moved-label"].textContent = `${counted(scan.moved.size, "cut")} moved by ${scan.moved.size === 1 ? "itself" : "themselves"}`;
}

export function prepareDetail(scan) {
  ui.values.replaceChildren(...scan.keys.map((name, number) => {
    const label = made("label", { textContent: name });
    const input = made("input", { name, maxLength: 1000, autocomplete: "off" });
    const list = made("datalist", { id: `list-${number}` });
    if (Object.hasOwn(scan.suggestions, name)) list.append(...scan.suggestions[name].map((text) => new Option(text)));
    input.setAttribute("list", list.id);
    label.append(input, list);
    return label;
  }));
}

export function showDetail(scan, index) {
  const { page, role, reasons } = scan.pages[index];
  const [starts, isOut, isDoubtful] = [scan.starts(index), scan.isLeftOut(index), scan.isDoubtful(index)];
  const verdict = isOut ? "is left out" : `${starts ? "starts" : "continues"} document ${scan.documentOf[index]}`;
  ui.decision.textContent = `${isDoubtful ? "Doubtful: page" : "Page"} ${page} ${verdict}`;
  ui.decision.className = isDoubtful ? "doubtful" : "";
  const chance = role === "content" ? `Start probability ${scan.percents[index]}%` : "";
  ui.chance.textContent = !scan.canEdit(index) ? "Delivered already" : scan.answered.has(index) ? "Decided by you"
    : scan.moved.has(index) ? `Moved by your answers on similar pages. ${chance}` : chance;
  const texts = scan.changed.has(index) && role === "content" ? [] : reasons; // They support the split's own decision.
  ui.reasons.replaceChildren(...texts.map((textContent) => made("li", { textContent })));
  const size = document.body.classList.contains("zoom") ? "large" : "medium";
  showPicture("before", scan, scan.neighbour(index, -1), size);
  showPicture("current", scan, index, size);
  ui.gap.className = starts ? "cut" : "";
  ui["toggle-label"].textContent = starts ? "Join" : "Cut";
  ui["leave-label"].textContent = isOut ? "Put back" : "Leave out";
  ui["zoom-label"].textContent = size === "large" ? "Close zoom" : "Zoom";
  ui.toggle.disabled = !scan.canToggle(index);
  ui.leave.disabled = ui.turn.disabled = !scan.canEdit(index);
  ui.undo.disabled = !scan.can_undo;
  ui.redo.disabled = !scan.can_redo;
  ui.next.disabled = scan.next === null;
  showValues(scan, index);
  showProgress(scan);
}
