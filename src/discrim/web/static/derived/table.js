// The table as it was last read, and its columns' roles.

import { filtered, own } from "../base/records.js";

/** The roles that only one column can have, each with the option that it stands for. */
export const ROLE_OPTIONS = { class: "target", group: "groups", weight: "weights", split: "split" };

/** Return the latest preview, if the table could be read. A newer one may be on its way. */
export function previewOf(state) {
  return state.loaded.preview?.answer;
}

/** Return the role of one of the preview's columns: the user's, or else the server's. */
export function roleOf(state, column) {
  const given = own(state.kept.chain.choices.roles, column.name);
  if (given === undefined && column.given) {
    // The user's role has just been taken back, and the next preview will have the server's.
    return column.kind === "number" ? "measurement" : "unused";
  }
  return given ?? column.role;
}

/** Return the roles that the user has given, less those of another file's or sheet's columns. */
export function presentRoles(state) {
  const { choices, outline } = state.kept.chain;
  const absent = new Set(outline.absent);
  return absent.size ? filtered(choices.roles, (name) => !absent.has(name)) : choices.roles;
}

/** Return the name of the column to which the user has given a role, if any. */
export function columnWithRole(state, role) {
  const roles = presentRoles(state);
  return Object.keys(roles).find((name) => roles[name] === role);
}

export function isPredictor(role) {
  return role === "measurement" || role === "category";
}
