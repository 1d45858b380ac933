// All that a tab knows. The other files of this folder hold the transitions that change it.

/**
 * @typedef {object} State
 * @property {Kept} kept What outlasts a reload.
 * @property {Screen} screen
 * @property {Record<string, Loaded>} loaded The server's answers, by the names in derived/needs.js.
 * @property {Problem | null} problem Why the last action failed. It goes when anything is changed.
 * @property {string[]} remarks What else there is to know about the last action.
 * @property {{stage: string | null, share: number} | null} work The requests that are under way.
 *   They have a stage once they are worth a progress dialog.
 * @property {boolean} typing Whether a field is half typed, so that the preview should wait.
 * @property {boolean} dragging Whether a file is being held over the page.
 * @property {Roles | null} rolesBeforeTrial The roles before the keyboard began to step through a
 *   list of columns or roles.
 * @property {boolean} unsaved Whether `kept` is too large for the tab's storage.
 *
 * @typedef {"start" | "data" | "result" | "comparison" | "use" | "predictions"} Screen
 *
 * @typedef {object} Kept
 * @property {Chain | null} chain
 * @property {Chain | null} closed The chain that the present one displaced, which can be reopened.
 * @property {Chain | null} typed The last chain of typed means, while another is open.
 * @property {string} paste The text in the box for pasted cells.
 * @property {Record<string, boolean>} unfolded By id, the folded parts that the user has opened.
 *
 * @typedef {object} Chain One source, with all that has been chosen for it and made from it.
 * @property {Upload} source
 * @property {Choices} choices
 * @property {{classes: string[], barred: string[][], absent: string[]}} outline What the request
 *   needs from the preview: the classes, the options that cannot work with them, and the columns
 *   that have a role and are not in this table.
 * @property {string[]} doubted The columns of numbers that the server takes for no measurements.
 * @property {Replacement | null} replacement
 * @property {string} search What the preview's columns are filtered by.
 * @property {{analyze?: Result, compare?: Result, predict?: Result}} results
 * @property {"result" | "comparison"} lastSeen Which of the two screens step 3 leads to.
 * @property {{request: object, order: string, ticked: boolean, isRow: boolean}[]} earlier The
 *   analyses of this file, from the latest. One that `isRow` was opened from a comparison.
 * @property {{values: Record<string, string>, classified: boolean}} sample By column.
 * @property {{file: Upload | null, values: Values | null}} batch A file of new samples. Until its
 *   reading options are set, they follow the training file's.
 * @property {{table?: string, keep?: string[]}} sql What has been set for the SQL export.
 *
 * @typedef {object} Upload
 * @property {"table" | "parameters" | "model"} kind
 * @property {string} [key] By which the server knows the file. Typed means have none.
 * @property {string} [name]
 * @property {boolean} [pasted]
 * @property {string[]} [sheets]
 * @property {string} [method] Of a model.
 *
 * @typedef {object} Choices
 * @property {Values} values The options that all methods share.
 * @property {Record<string, Values>} methods Each method's own options.
 * @property {Roles} roles Only those that the user has set. The server decides the others.
 * @property {string[]} mended The columns that were made categories to get past a fault.
 * @property {Record<string, string>} priors By `keyOf(class)`.
 * @property {Record<string, string>} costs By `keyOf(true class, given class)`.
 * @property {Record<string, string>} sizes The shape of the grids of typed means.
 * @property {Record<string, string>} cells Of those grids, by `keyOf(grid, row, column)`.
 *
 * @typedef {Record<string, any>} Values By option: a text, true, a list, or `{word}` for a word
 *   that was chosen in place of a number.
 * @typedef {Record<string, string>} Roles By column.
 *
 * @typedef {object} Replacement What has to be said after one file has taken another's place.
 * @property {[string, string][]} previous The former file's columns, each with its role.
 * @property {Values} dropped The reading options that were not carried over.
 * @property {string[]} mended The columns that are no longer taken as categories.
 *
 * @typedef {object} Result
 * @property {object} request What the server was asked. The headings come from this alone.
 * @property {string} order By which the server knows that request.
 * @property {any} basis What it was made from (see `basisOf`). Once that changes, it is outdated.
 *
 * @typedef {{question: object, answer?: any, problem?: Problem}} Loaded
 *
 * @typedef {object} Problem See `describe_problem` in wording.py for the rest.
 * @property {string} error
 * @property {string} place The `data-field` in which it is shown.
 */

/** @returns {State} */
export function initialState(kept) {
  return {
    kept: kept ?? { chain: null, closed: null, typed: null, paste: "", unfolded: {} },
    screen: "start",
    loaded: {},
    problem: null,
    remarks: [],
    work: null,
    typing: false,
    dragging: false,
    rolesBeforeTrial: null,
    unsaved: false,
  };
}

/** The fields that are filled in from the start. */
export const INITIAL_VALUES = { train_share: "0.7", folds: "10" };

/** @returns {Chain} */
export function newChain(source) {
  return {
    source,
    choices: {
      values: { ...INITIAL_VALUES },
      methods: {},
      roles: {},
      mended: [],
      priors: {},
      costs: {},
      sizes: { classes: "2", variables: "2", samples: "1", shared: "common", matrix: "covariance" },
      cells: {},
    },
    outline: { classes: [], barred: [], absent: [] },
    doubted: [],
    replacement: null,
    search: "",
    results: {},
    lastSeen: "result",
    earlier: [],
    sample: { values: {}, classified: false },
    batch: { file: null, values: null },
    sql: {},
  };
}
