// Draws the state, and then moves the focus to whatever is new.

import { patch } from "../base/dom.js";
import { say } from "../base/text.js";
import { outcomeOf } from "../derived/needs.js";
import { headingOf } from "../derived/screens.js";
import { pageView } from "./page.js";

export function draw(state, previous) {
  const focused = document.activeElement;
  patch(document.getElementById("page"), pageView(state));
  // An element that has been moved among its siblings has lost the focus.
  if (document.activeElement === document.body && focused?.isConnected) {
    focused.focus({ preventScroll: true });
  }

  const heading = headingOf(state);
  document.title = [...(heading.length ? heading : [say("name")]), "discrim"].join(" · ");
  showDialog(Boolean(state.work?.stage));

  if (state.screen !== previous.screen) {
    scrollTo(0, 0);
    document.querySelector("main [tabindex='-1']").focus({ preventScroll: true });
  }
  const verdict = outcomeOf(state, "verdict");
  const isNewVerdict = state.loaded.verdict !== previous.loaded.verdict;
  if ((state.problem && state.problem !== previous.problem) || (isNewVerdict && verdict.problem)) {
    revealProblem();
  } else if (isNewVerdict && verdict.answer) {
    document.getElementById("verdict").scrollIntoView({ block: "nearest" });
  }
}

function showDialog(isWanted) {
  const dialog = document.getElementById("busy");
  if (isWanted && !dialog.open) {
    dialog.showModal();
  } else if (!isWanted && dialog.open) {
    dialog.close();
  }
}

/** Bring the problem into sight, with the focus on the control at fault or on its first remedy. */
function revealProblem() {
  const box = document.querySelector(".current");
  for (let fold = box?.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
  const control = document.querySelector("[aria-invalid]") ?? box?.querySelector("button");
  control?.focus();
  box?.scrollIntoView({ block: "nearest" });
}
