// Requests to the server, and the progress dialog that covers the long ones.

import { $, say, settings } from "./dom.js";
import { state, update } from "./state.js";

const QUIET_MILLISECONDS = 300;
let current = null;

export const address = (path) => `/api/${path}${path.includes("?") ? "&" : "?"}lang=${settings.lang}`;

export async function ask(path, { method, body, signal, as = "json" } = {}) {
  const json = body !== undefined && !(body instanceof Blob);
  let response;
  try {
    response = await fetch(address(path), {
      method: method ?? (body === undefined ? "GET" : "POST"),
      headers: json ? { "Content-Type": "application/json" } : {},
      body: json ? JSON.stringify(body) : body,
      signal,
    });
    if (response.ok) return await response[as]();
  } catch {
    throw signal?.aborted ? { cancelled: true } : { error: say("no_server") };
  }
  throw await response.json().catch(() => ({ error: say("no_server") }));
}

// Runs `work(signal)` in place of any earlier work. Given a stage, a dialog offers to cancel it.
export async function busy(stage, work) {
  abandon();
  const controller = (current = new AbortController());
  showStage(stage, 0);
  const timer = stage && setTimeout(() => $("busy").showModal(), QUIET_MILLISECONDS);
  try {
    const result = await work(controller.signal);
    if (controller.signal.aborted) throw { cancelled: true };
    return result;
  } finally {
    clearTimeout(timer);
    if (current === controller) $("busy").close();
  }
}

export function abandon() {
  current?.abort();
}

function showStage(stage, share) {
  $("busy-stage").textContent = `${stage}…`;
  if (share) $("busy-bar").value = share;
  else $("busy-bar").removeAttribute("value");
}

export async function upload(file, name = file.name) {
  if (file.size > settings.mostBytes) throw { error: say("upload_too_large") };
  return busy(say("uploading"), (signal) => ask(`files?name=${encodeURIComponent(name)}`, { body: file, signal }));
}

// Has the server make one product of an order, and gives its final state.
export async function produce(order, product, signal) {
  const path = `orders/${order}/${product}`;
  try {
    let task = { cancelled: true };
    while (!task.file) {
      // The server drops work that nobody asks after, as in a tab that was put to sleep.
      task = await ask(path, { method: task.cancelled ? "POST" : "GET", signal });
      if (task.problem) throw task.problem;
      showStage(task.stage, task.share);
    }
    return task;
  } finally {
    if (signal.aborted) ask(path, { method: "DELETE" }).catch(() => {});
  }
}

// Makes an order's report, and only then records it as the result of its kind.
export async function fulfil(body) {
  const asked = JSON.stringify(body);
  if (state[body.kind]?.asked === asked) return;
  const order = await busy(say("working"), async (signal) => {
    const made = await ask("orders", { body, signal });
    await produce(made.order, "view", signal);
    return made.order;
  });
  update({ [body.kind]: { order, asked } });
}

$("cancel").addEventListener("click", abandon);
$("busy").addEventListener("cancel", abandon);
