// Small helpers. The user's text only ever enters the page as text nodes.

export const settings = JSON.parse(document.getElementById("settings").textContent);
export const $ = (id) => document.getElementById(id);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export function say(key, fields = {}) {
  return settings.texts[key].replace(/\{(\w+)\}/g, (_, name) => fields[name]);
}

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Kept for this tab alone, so that a reload loses nothing and tabs do not disturb each other.
export const remembered = (key) => JSON.parse(sessionStorage.getItem(key));

export function remember(key, value) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    // The tab's storage is full. The page still works; only a reload would forget.
  }
}

export function clearProblems() {
  all(".problem, #toolbar .remark").forEach((each) => each.remove());
  all("[aria-invalid]").forEach((each) => each.removeAttribute("aria-invalid"));
}

export const fieldNamed = (name) => all("main > :not([hidden]) [data-field]").find((each) => each.dataset.field === name);

// Shows an error beside its field, or else in the `otherwise` one.
export function showProblem(problem, otherwise) {
  if (problem.cancelled) return;
  clearProblems();
  const own = fieldNamed(problem.field === "exclude" ? "predictors" : problem.field);
  const field = own && !own.closest("[hidden]") ? own : fieldNamed(otherwise);
  if (!field) return;
  const message = make("p", { className: "problem", role: "alert" }, problem.error ?? String(problem));
  field.append(message);
  field.closest("details")?.setAttribute("open", "");
  const control = field.querySelector("input, select, textarea");
  if (field === own && field.classList.contains("field")) control?.setAttribute("aria-invalid", "true");
  control?.focus({ preventScroll: true });
  message.scrollIntoView({ block: "nearest" });
}

// Calls `take` with each file that is picked, even the same one twice.
export function onFile(input, take) {
  input.addEventListener("change", async () => {
    if (input.files.length) await take(input.files[0]);
    input.value = "";
  });
}
