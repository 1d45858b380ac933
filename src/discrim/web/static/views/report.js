// A report as the server has written it, with the page's buttons set into it.

import { openFullReport } from "../actions/analyses.js";
import { go } from "../actions/navigation.js";
import { h } from "../base/dom.js";
import { remembering } from "../base/records.js";
import { say } from "../base/text.js";
import { remedyTaken } from "../state/choices.js";
import { dispatch } from "../state/store.js";

export function reportView(state, report) {
  // The buttons change the form, which has no bearing on a file's predictions.
  const { html, actions } = state.screen === "predictions" ? report : withButtons(report);
  function onclick(event) {
    const link = event.target.closest("a[href^='#']");
    if (event.target.dataset.action) {
      actions[event.target.dataset.action]();
    } else if (link) {
      // The address's hash names the screen, so the report scrolls without changing it.
      event.preventDefault();
      scrollToPart(document.getElementById(link.hash.slice(1)));
    }
  }
  return h("div", { id: "report", class: "card", html, onclick });
}

/** Return the report's `html` with buttons, and the `actions` that they name by their indices. */
const withButtons = remembering(({ html, reports, advice }) => {
  const { body } = new DOMParser().parseFromString(html, "text/html");
  const actions = [];
  function newButton(text, action) {
    const element = document.createElement("button");
    element.type = "button";
    element.textContent = text;
    element.dataset.action = actions.length;
    actions.push(action);
    return element;
  }
  offerFullReports(body, reports, newButton);
  offerRemedies(body, advice, newButton);
  return { html: body.innerHTML, actions };
});

/** Put a button in each of a comparison's rows that has a report, and by its recommendation. */
function offerFullReports(body, reports, newButton) {
  // The choice of sections may have left the table out.
  const table = reports.length ? body.querySelector("table[data-key=comparison]") : null;
  for (const row of table?.rows ?? []) {
    row.insertCell(1);
  }
  for (const { row, name, recommended, request } of reports) {
    const open = () => openFullReport(request);
    const inRow = newButton(say("full_report"), open);
    inRow.setAttribute("aria-description", name);
    table?.tBodies[0].rows[row].cells[1].append(inRow);
    if (recommended) {
      const beside = newButton(say("recommended_report"), open);
      beside.id = "recommended";
      beside.className = "primary";
      (body.querySelector(".lead") ?? body.querySelector("h2")).after(beside);
    }
  }
}

/** Put buttons in each notice whose advice can be followed by changing the form. */
function offerRemedies(body, advice, newButton) {
  function take(remedy) {
    dispatch(remedyTaken, remedy);
    go("data");
  }
  for (const notice of body.querySelectorAll(".notice")) {
    const remedies = advice.find(({ text }) => text === notice.textContent)?.remedies;
    if (remedies) {
      const buttons = remedies.map((remedy) => newButton(remedy.label, () => take(remedy)));
      notice.append(document.createElement("br"), ...buttons);
    }
  }
}

function scrollToPart(part) {
  part.closest("details")?.setAttribute("open", "");
  part.tabIndex = -1;
  part.focus({ preventScroll: true });
  part.scrollIntoView();
}
