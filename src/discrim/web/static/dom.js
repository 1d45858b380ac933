// Small helpers. The user's text only ever enters the page as text nodes.

export const settings = JSON.parse(document.getElementById("settings").textContent);
export const $ = (id) => document.getElementById(id);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export function say(key, fields = {}) {
  return settings.texts[key].replace(/\{(\w+)\}/g, (_, name) => fields[name]);
}

export function make(tag, { dataset, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  Object.assign(element.dataset, dataset);
  element.append(...children);
  return element;
}

export const button = (text, onclick) => make("button", { type: "button", onclick }, text);
export const remark = (text) => make("p", { className: "remark", role: "status" }, text);
export const cell = (key, value, ariaLabel) => make("input", { value, ariaLabel, autocomplete: "off", dataset: { cell: JSON.stringify(key) } });
export const gridRow = (title, ...cells) => make("tr", {}, make("th", { scope: "row" }, title), ...cells.map((each) => make("td", {}, each)));

// Fills an element anew only when what it shows has changed, so that typing is not disturbed.
const drawn = new WeakMap();
export function redraw(element, shown, children) {
  if (drawn.get(element) === JSON.stringify(shown)) return;
  drawn.set(element, JSON.stringify(shown));
  element.replaceChildren(...children());
}

export function clearProblems() {
  all(".passing").forEach((each) => each.remove());
  all("[aria-invalid]").forEach((each) => each.removeAttribute("aria-invalid"));
}

export function problemBox(problem, buttons) {
  const box = make("div", { className: "problem", role: "alert" }, problem.error ?? String(problem));
  if (buttons.length) box.append(make("div", { className: "row" }, ...buttons));
  return box;
}

// Shows an error beside its field, or else in the `otherwise` one, until something changes. One
// that is `known` already leaves the focus where it is.
export function showProblem(problem, otherwise, buttons = []) {
  if (problem.cancelled) return;
  clearProblems();
  const fields = all("[data-field]").filter((each) => !each.closest("[hidden]"));
  const [own, other] = [problem.field === "exclude" ? "predictors" : problem.field, otherwise].map((name) => fields.find((each) => each.dataset.field === name));
  const field = own ?? other ?? fields[0];
  const box = field.appendChild(problemBox(problem, buttons));
  box.classList.add("passing");
  if (problem.known) return;
  field.closest("details")?.setAttribute("open", "");
  const cells = all("[data-cell]", field).filter((each) => !each.closest("[hidden]"));
  const control = cells.length ? cells.find((each) => each.dataset.cell === JSON.stringify(problem.cell)) : own?.querySelector(".field > :is(input, select)");
  control?.setAttribute("aria-invalid", "true");
  control?.focus({ preventScroll: true });
  box.scrollIntoView({ block: "nearest" });
}

// Calls `take` with each file that is picked, even the same one twice.
export function onFile(input, take) {
  input.addEventListener("change", () => {
    const [file] = input.files;
    if (file) take(file);
    input.value = "";
  });
}
