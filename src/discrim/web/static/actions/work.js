// Work that waits for the server: what is under way, its progress, and how it is stopped.

import { say } from "../base/text.js";
import { messagesCleared, refused, workChanged } from "../state/page.js";
import { dispatch } from "../state/store.js";

// Work that ends sooner than this gets no progress dialog, which would only flash.
const QUIET_MILLISECONDS = 300;

/** What stopped work throws: the user has cancelled it, or other work has taken its place. */
export const CANCELLED = Symbol("cancelled");
export const SUPERSEDED = Symbol("superseded");

// By name. The user's one action is "action", and the others are the screen's needs.
const tasks = new Map();

/**
 * Run `work(task)` in place of any earlier work of that name, and return what it returns.
 *
 * With a `stage`, which is a text, a dialog shows the progress and offers to cancel. The `task` has
 * the `signal` that stops requests, and `showProgress(stage, share)`.
 */
export async function run(name, stage, work) {
  stop(name);
  const controller = new AbortController();
  const { signal } = controller;
  const task = { controller, stage, share: 0, isSlow: false };
  const timer = setTimeout(() => update({ isSlow: true }), QUIET_MILLISECONDS);
  function update(changes) {
    Object.assign(task, changes);
    publish();
  }
  tasks.set(name, task);
  publish();

  try {
    const showProgress = (stage, share) => update({ stage, share });
    const answer = await work({ signal, showProgress });
    signal.throwIfAborted();
    return answer;
  } catch (problem) {
    throw signal.aborted ? signal.reason : asProblem(problem);
  } finally {
    clearTimeout(timer);
    if (tasks.get(name) === task) {
      tasks.delete(name);
    }
    publish();
  }
}

/** A fault in these scripts is logged, and is told to the user in plain words. */
function asProblem(thrown) {
  if (thrown instanceof Error) {
    reportError(thrown);
    return { error: say("script_failed") };
  }
  return thrown;
}

function publish() {
  const shown = [...tasks.values()].find(({ stage, isSlow }) => stage && isSlow);
  const work = { stage: shown?.stage ?? null, share: shown?.share ?? 0 };
  dispatch(workChanged, tasks.size ? work : null);
}

export function stop(name) {
  tasks.get(name)?.controller.abort(SUPERSEDED);
}

/** Stop the work that the progress dialog stands for. */
export function cancel() {
  for (const { stage, controller } of tasks.values()) {
    if (stage) {
      controller.abort(CANCELLED);
    }
  }
}

/**
 * Do what the user has asked for, in place of anything asked before.
 *
 * `work(task)` returns a function that records its outcome, and is called unless the work has been
 * stopped meanwhile. `locate(problem)` returns a refusal with its place on the screen.
 */
export async function act(stage, locate, work) {
  dispatch(messagesCleared);
  let record;
  try {
    record = await run("action", stage, work);
  } catch (problem) {
    if (problem !== CANCELLED && problem !== SUPERSEDED) {
      dispatch(refused, locate(problem));
    }
    return;
  }
  record();
}

/** Return a `locate` for `act` that puts every problem in one place. */
export function at(place) {
  return (problem) => ({ ...problem, place });
}
