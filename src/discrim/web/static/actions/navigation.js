// The address names only the screen. So Back, reload and the steps in the bar all lead to the one
// state, and never to an earlier one.

import { settings } from "../base/text.js";
import { screenChosen } from "../state/page.js";
import { dispatch } from "../state/store.js";
import { stop } from "./work.js";

// Whether the coming change of screen is one that the address asked for.
let isFollowingAddress = false;

export function go(screen) {
  stop("action");
  dispatch(screenChosen, screen);
}

export function followAddress() {
  isFollowingAddress = true;
  go(location.hash.slice("#/".length));
}

/** Make the address name the screen. One that named a closed screen is replaced. */
export function updateAddress({ screen }) {
  const hash = `#/${screen}`;
  if (isFollowingAddress) {
    history.replaceState(null, "", hash);
  } else if (location.hash !== hash) {
    history.pushState(null, "", hash);
  }
  isFollowingAddress = false;
}

export function switchLanguage() {
  // A cookie, unlike the address, is not undone by Back.
  document.cookie = `discrim-lang=${settings.lang === "zh" ? "en" : "zh"}; SameSite=Strict`;
  location.reload();
}
