// Every way in for data. A model or a sheet of means opens as such, whichever box it is given to.

import { say } from "../base/text.js";
import { typedNames } from "../derived/grids.js";
import { stepOf } from "../derived/screens.js";
import { testFileAdded } from "../state/choices.js";
import { cellsFilled } from "../state/grids.js";
import { refused } from "../state/page.js";
import { batchFileGiven } from "../state/results.js";
import { sourceOpened, tableReplaced } from "../state/sources.js";
import { dispatch, getState } from "../state/store.js";
import { classifyBatch } from "./analyses.js";
import { ask, upload } from "./server.js";
import { act, at } from "./work.js";

/** Upload a file, and give it to `takeTable` if it is a table. Any problem is shown in `place`. */
function receive(file, place, takeTable, query = { name: file.name }) {
  return act(say("uploading"), at(place), async (task) => {
    const source = await upload(file, query, task);
    return () => (source.kind === "table" ? takeTable(source) : dispatch(sourceOpened, source));
  });
}

export function openFile(file, place) {
  receive(file, place, (source) => dispatch(sourceOpened, source));
}

export function replaceFile(file) {
  receive(file, "preview", (source) => dispatch(tableReplaced, source));
}

export function addTestFile(file) {
  receive(file, "test", (source) => dispatch(testFileAdded, source));
}

export function classifyFile(file) {
  const place = getState().screen === "use" ? "batch" : "result";
  receive(file, place, (source) => {
    dispatch(batchFileGiven, source);
    classifyBatch();
  });
}

export function openExample(name) {
  act(say("uploading"), at("example"), async ({ signal }) => {
    const source = await ask(`examples/${name}`, { method: "POST", signal });
    return () => dispatch(sourceOpened, source);
  });
}

/** Open the pasted cells. If the present table was pasted too, they are its corrected version. */
export function usePastedCells() {
  const { paste, chain } = getState().kept;
  if (!paste.trim()) {
    dispatch(refused, { error: say("paste_hint"), place: "paste" });
    return;
  }
  const isCorrection = chain?.source.pasted && chain.source.kind === "table";
  const takeTable = (source) => dispatch(isCorrection ? tableReplaced : sourceOpened, source);
  // The byte order mark declares the encoding.
  receive(new Blob(["\ufeff", paste]), "paste", takeTable, { name: "pasted.txt", pasted: 1 });
}

/** Give a file that was dropped anywhere to the screen's own box. */
export function takeDropped(files) {
  const state = getState();
  const [file] = files;
  if (files.length !== 1) {
    dispatch(refused, { error: say("one_file"), place: "page" });
  } else if (stepOf(state) === "use") {
    classifyFile(file);
  } else if (state.screen === "data" && state.kept.chain.source.kind === "table") {
    replaceFile(file);
  } else {
    openFile(file, state.screen === "start" ? "file" : "page");
  }
}

/** Have the server place pasted text in the grids of typed means, by its headers if it has any. */
export function pasteIntoGrid(place, text) {
  const [grid, row, column] = place;
  const body = { text, grid, row, column, ...typedNames(getState()) };
  act(say("working"), at("parameters"), async ({ signal }) => {
    const { cells, notices } = await ask("paste", { body, signal });
    return () => dispatch(cellsFilled, cells ?? [[...place, text.trim()]], notices);
  });
}
