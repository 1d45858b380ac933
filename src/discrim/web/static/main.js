// Starts the page. It runs in a circle:
//
//   state/    The one state, and the named transitions that alone can change it.
//   derived/  What follows from the state: the request, the open screens, what must be fetched.
//   views/    Each screen, as a function of the state. Its controls dispatch transitions, or call
//   actions/  which ask the server, and dispatch a transition with its answer.

import { takeDropped } from "./actions/files.js";
import { loadWhatIsNeeded } from "./actions/loading.js";
import { followAddress, updateAddress } from "./actions/navigation.js";
import { dragged } from "./state/page.js";
import { dispatch, getState, subscribe } from "./state/store.js";
import { draw } from "./views/draw.js";

/** A file is taken wherever it is dropped. The browser would open it in the page's place. */
function handleDrag(event) {
  if (!event.dataTransfer?.types.includes("Files")) {
    return;
  }
  event.preventDefault();
  const isOverPage = event.type === "dragover";
  if (isOverPage !== getState().dragging) {
    dispatch(dragged, isOverPage);
  }
  if (event.type === "drop") {
    takeDropped(event.dataTransfer.files);
  }
}

/** A double click's second half would repeat the work, or land on the next screen. */
function ignoreSecondClick(event) {
  if (event.detail > 1 && event.target.closest("button:not(.repeatable), .button, a")) {
    event.preventDefault();
    event.stopPropagation();
  }
}

subscribe((state, previous) => {
  updateAddress(state);
  draw(state, previous);
  loadWhatIsNeeded();
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, handleDrag);
}
addEventListener("click", ignoreSecondClick, { capture: true });
addEventListener("popstate", followAddress);
followAddress();
