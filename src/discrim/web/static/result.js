// The third step: the report, and its downloads.

import { $, all, clearProblems, make, remember, showProblem } from "./dom.js";
import { address, ask, produce } from "./server.js";

let order = null;
let asked = null;

const origin = () => (asked.kind === "predict" ? `#/use/${asked.model}` : `#/data/${asked.file}`);

// On failure, gives the step to go back to and the problem to show there.
export async function showResult(key) {
  [order, asked] = [key, null];
  $("report").replaceChildren();
  $("toolbar").hidden = true;
  try {
    asked = await ask(`orders/${key}`);
    const { file } = await produce(key, "view");
    const report = await ask(`files/${file}`, { as: "text" });
    if (order !== key) return null;
    // The server's template has escaped all of the user's text.
    $("report").innerHTML = report;
  } catch (problem) {
    return { back: asked ? origin() : "#/", problem };
  }
  for (const button of all("[data-kinds]")) button.hidden = !button.dataset.kinds.includes(asked.kind);
  $("toolbar").hidden = false;
  $("toolbar").focus({ preventScroll: true });
  return null;
}

async function withProduct(product, use) {
  clearProblems();
  try {
    use(await produce(order, product));
  } catch (problem) {
    showProblem(problem, "result");
  }
}

for (const button of all("[data-product]")) {
  button.addEventListener("click", () =>
    withProduct(button.dataset.product, ({ file, notices }) => {
      make("a", { href: address(`files/${file}`), download: "" }).click();
      $("toolbar").append(...notices.map((text) => make("p", { className: "remark", role: "status" }, text)));
    }),
  );
}
$("use").addEventListener("click", () => withProduct("model", ({ file }) => (location.hash = `#/use/${file}`)));
$("change").addEventListener("click", () => {
  if (asked.state) remember(`form:${asked.file}`, asked.state);
  location.hash = origin();
});

// The address's hash names the step, so the contents scroll without changing it.
$("report").addEventListener("click", (event) => {
  const link = event.target.closest("nav a");
  if (!link) return;
  event.preventDefault();
  const section = $(link.hash.slice(1));
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
});
