// Requests to the server, and the progress dialog that covers the long ones.

import { $, say, settings } from "./dom.js";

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

// Runs `work(signal)` with a dialog from which it can be cancelled.
export async function busy(stage, work) {
  abandon();
  const controller = (current = new AbortController());
  showStage(stage, 0);
  const timer = setTimeout(() => $("busy").showModal(), QUIET_MILLISECONDS);
  try {
    return await work(controller.signal);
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
  const path = `files?name=${encodeURIComponent(name)}`;
  return (await busy(say("uploading"), (signal) => ask(path, { body: file, signal }))).file;
}

// Has the server make one product of an order, and gives its final state.
export function produce(order, product) {
  const path = `orders/${order}/${product}`;
  return busy(say("working"), async (signal) => {
    try {
      let state = await ask(path, { method: "POST", signal });
      while (!state.file) {
        if (state.problem || state.cancelled) throw state.problem ?? state;
        showStage(state.stage, state.share);
        state = await ask(path, { signal });
      }
      return state;
    } finally {
      if (signal.aborted) ask(path, { method: "DELETE" }).catch(() => {});
    }
  });
}

$("cancel").addEventListener("click", abandon);
$("busy").addEventListener("cancel", abandon);
