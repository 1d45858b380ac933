// Requests to the server. One that fails throws a problem: an object whose `error` is the text.

import { say, settings } from "../base/text.js";

/** Return the address of one of the routes in app.py, in the page's language. */
export function address(path, query = {}) {
  return `/api/${path}?${new URLSearchParams({ ...query, lang: settings.lang })}`;
}

/** Return the answer to a request. A `body` goes as JSON, unless it is a file. */
export async function ask(path, { method, query, body, signal, as = "json" } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  let problem;
  try {
    const response = await fetch(address(path, query), {
      method: method ?? (body === undefined ? "GET" : "POST"),
      headers: isJson ? { "Content-Type": "application/json" } : {},
      body: isJson ? JSON.stringify(body) : body,
      signal,
    });
    if (response.ok) {
      return await response[as]();
    }
    problem = await response.json();
  } catch {
    problem = { error: say("no_server") };
  }
  throw problem;
}

/** Send a file, and return it as the state's `Upload`. */
export function upload(file, query, { signal }) {
  if (file.size > settings.mostBytes) {
    throw { error: say("upload_too_large") };
  }
  return ask("files", { query, body: file, signal });
}

/** Place an order for a request, and return its key. */
export async function order(request, { signal }) {
  const answer = await ask("orders", { body: request, signal });
  return answer.order;
}

/** Have the server make a product of an order, and return the last state of that job. */
export async function produce(orderKey, product, { signal, showProgress }, body = {}) {
  const path = `orders/${orderKey}/${product}`;
  try {
    let job = await ask(path, { body, signal });
    while (!job.file) {
      if (job.problem) {
        throw job.problem;
      }
      showProgress(job.stage, job.share);
      // The server drops work that nobody asks after, as in a tab that was put to sleep.
      job = await ask(path, { body: job.cancelled ? body : undefined, signal });
    }
    return job;
  } finally {
    if (signal.aborted) {
      ask(path, { method: "DELETE" }).catch(() => {});
    }
  }
}
