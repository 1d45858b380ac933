// The one state, and the only way to change it.

import { reachable } from "../derived/screens.js";
import { initialState } from "./shape.js";

const STORAGE_KEY = "discrim";

let state = frozen(initialState(JSON.parse(sessionStorage.getItem(STORAGE_KEY))));
let notified = state;
let listener = () => {};

/** Return the present state. It is frozen, so an attempt to change it throws. */
export function getState() {
  return state;
}

/** Have `notify(state, previous)` called after changes: once for all that come together. */
export function subscribe(notify) {
  listener = notify;
}

/**
 * Change the state by a transition.
 *
 * A transition is a function of this folder. It is given a copy of the state and the `details`,
 * and edits that copy. It may edit inside `kept`; the other parts it replaces whole.
 */
export function dispatch(transition, ...details) {
  const next = { ...state, kept: structuredClone(state.kept) };
  transition(next, ...details);
  next.screen = reachable(next, next.screen);
  next.unsaved = !save(next.kept);
  if (state === notified) {
    queueMicrotask(notify);
  }
  state = frozen(next);
}

function notify() {
  const previous = notified;
  notified = state;
  listener(state, previous);
}

/** Put what is kept into the tab's storage, and return whether it fitted. */
function save(kept) {
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(kept));
    return true;
  } catch {
    // A reload must then forget, and not bring back an older state.
    sessionStorage.removeItem(STORAGE_KEY);
    return false;
  }
}

function frozen(value) {
  if (typeof value === "object" && value !== null && !Object.isFrozen(value)) {
    Object.values(value).forEach(frozen);
    Object.freeze(value);
  }
  return value;
}
