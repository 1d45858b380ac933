// Fetches what the screen needs and the state lacks. The needs are in derived/needs.js.

import { picked, same } from "../base/records.js";
import { say } from "../base/text.js";
import { outcomeOf, questionOf } from "../derived/needs.js";
import { READING } from "../derived/options.js";
import { loaded } from "../state/page.js";
import { barredRead, tableRead } from "../state/sources.js";
import { dispatch, getState } from "../state/store.js";
import { ask, produce } from "./server.js";
import { CANCELLED, SUPERSEDED, run, stop } from "./work.js";

// For each need: how to `fetch` its answer; the `stage` to show if that is slow, if any; and the
// transition that records it, if there is more to do than keep it.
const LOADERS = {
  preview: {
    fetch: ({ file, body }, { signal }) => ask(`files/${file}/preview`, { body, signal }),
    stage: (question) => (isReadAlready(question) ? null : say("reading_file")),
    transition: tableRead,
  },
  barred: {
    fetch: ({ count }, { signal }) => ask(`barred/${count}`, { signal }),
    transition: barredRead,
  },
  report: { fetch: fetchReport, stage: () => say("working") },
  model: { fetch: fetchModel, stage: () => say("working") },
  verdict: {
    fetch: ({ model, ...body }, { signal }) => ask(`files/${model}/classify`, { body, signal }),
  },
  plot: {
    fetch: ({ model, ...body }, { signal }) => ask(`files/${model}/plot`, { body, signal }),
  },
};

// By need, the question that has been sent, and a promise that its outcome has been recorded.
const underWay = new Map();

/** A table that is on the screen stays usable while only its roles or classes are worked out. */
function isReadAlready({ body }) {
  const last = getState().loaded.preview;
  const reading = ({ options }) => picked(options, READING);
  return Boolean(last?.answer) && same(reading(last.question.body), reading(body));
}

async function fetchReport({ order }, task) {
  const job = await produce(order, "view", task);
  return { ...job, html: await ask(`files/${job.file}`, { as: "text", signal: task.signal }) };
}

async function fetchModel({ model, order }, task) {
  const key = model ?? (await produce(order, "model", task)).file;
  return { ...(await ask(`files/${key}/model`, { signal: task.signal })), key };
}

/** Ask for each answer that the screen lacks, and stop asking for those that it needs no more. */
export function loadWhatIsNeeded({ evenWhileTyping = false } = {}) {
  for (const need in LOADERS) {
    const state = getState();
    const question = questionOf(state, need);
    if (underWay.has(need) && !same(underWay.get(need).question, question)) {
      underWay.delete(need);
      stop(need);
    }
    const isLacking = question && !outcomeOf(state, need).question && !underWay.has(need);
    if (isLacking && (evenWhileTyping || !state.typing)) {
      const entry = { question };
      underWay.set(need, entry);
      entry.recorded = load(need, entry);
    }
  }
}

async function load(need, entry) {
  const { question } = entry;
  const { fetch, stage, transition } = LOADERS[need];
  const outcome = { question };
  try {
    outcome.answer = await run(need, stage?.(question), (task) => fetch(question, task));
  } catch (problem) {
    const cancelled = { error: say(need === "preview" ? "read_cancelled" : "load_cancelled") };
    outcome.problem = problem === CANCELLED ? cancelled : problem;
  }
  if (outcome.problem === SUPERSEDED || underWay.get(need) !== entry) {
    return;
  }
  underWay.delete(need);
  if (transition) {
    dispatch(transition, outcome);
  } else {
    dispatch(loaded, need, outcome);
  }
}

/** Wait until a need has its outcome, or the task is stopped, and return that outcome. */
export async function whenLoaded(need, { signal }) {
  const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
  // An answer may change the question, as when it renames the columns.
  while (true) {
    loadWhatIsNeeded({ evenWhileTyping: true });
    if (!underWay.has(need)) {
      return outcomeOf(getState(), need);
    }
    await Promise.race([underWay.get(need).recorded, stopped]);
    signal.throwIfAborted();
  }
}
