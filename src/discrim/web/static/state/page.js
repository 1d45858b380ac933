// Transitions of the page as a whole: its screen, its messages, and the work under way.

export function screenChosen(state, screen) {
  state.screen = screen;
  state.typing = false;
  state.rolesBeforeTrial = null;
  messagesCleared(state);
  if (state.kept.chain && ["result", "comparison"].includes(screen)) {
    state.kept.chain.lastSeen = screen;
  }
}

export function messagesCleared(state) {
  state.problem = null;
  state.remarks = [];
}

export function refused(state, problem) {
  state.problem = problem;
}

export function remarked(state, remarks) {
  state.remarks = remarks;
}

export function foldToggled(state, id, isOpen) {
  state.kept.unfolded[id] = isOpen;
}

export function dragged(state, isOverPage) {
  state.dragging = isOverPage;
}

export function workChanged(state, work) {
  state.work = work;
}

/** Record the server's answer to one of the screen's needs, or its failure to answer. */
export function loaded(state, need, outcome) {
  state.loaded = { ...state.loaded, [need]: outcome };
}

/** Forget an answer, which is then asked for again. */
export function forgotten(state, need) {
  loaded(state, need, undefined);
}
