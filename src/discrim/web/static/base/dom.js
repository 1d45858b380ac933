// Drawing. A view describes what it wants with `h`, and `patch` changes the document to match.
// Elements that are still wanted stay where they are, and so keep the focus, caret and scroll.

/**
 * @typedef {object} Description An element, as a view wants it.
 * @property {string} tag
 * @property {Record<string, any>} props
 * @property {Child[]} children
 *
 * @typedef {Description | string | number | null | undefined | false | Child[]} Child
 */

// What was last drawn in each element: its description, and its children by their keys.
const descriptions = new WeakMap();
const childNodes = new WeakMap();

/**
 * Return the description of an element. Text among the children always enters the page as text.
 *
 * The `props` are attributes, except for these:
 * - `onclick` and the like are listeners.
 * - `value` and `checked` are what a control holds. A list box's value is a list.
 * - `key` tells an element from its siblings when they may move. An `id` does so too.
 * - `html` is markup that the server has made, in which it has escaped the user's text.
 *
 * @returns {Description}
 */
export function h(tag, props = {}, ...children) {
  return { tag, props, children };
}

/** Make the children of `parent` match their descriptions. */
export function patch(parent, children) {
  const wanted = keyed(children, "");
  const before = childNodes.get(parent) ?? new Map();
  for (const [key, node] of before) {
    if (!wanted.has(key)) {
      node.remove();
    }
  }

  const after = new Map();
  let place = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = before.get(key) ?? create(child);
    update(node, child);
    if (node === place) {
      place = node.nextSibling;
    } else {
      parent.insertBefore(node, place);
    }
    after.set(key, node);
  }
  childNodes.set(parent, after);
}

/**
 * Return the children that are to be drawn, by their keys.
 *
 * Without a key of its own, a child is known by its position. Absent children are counted, so that
 * one which comes or goes does not disturb the others.
 */
function keyed(children, path, found = new Map()) {
  children.forEach((child, index) => {
    const position = `${path}/${index}`;
    if (Array.isArray(child)) {
      keyed(child, position, found);
    } else if (child?.tag) {
      found.set(`${child.tag} ${child.props.key ?? child.props.id ?? position}`, child);
    } else if (child || child === 0) {
      found.set(position, String(child));
    }
  });
  return found;
}

function create(child) {
  return typeof child === "string" ? new Text(child) : document.createElement(child.tag);
}

function update(node, child) {
  if (typeof child === "string") {
    if (node.data !== child) {
      node.data = child;
    }
    return;
  }
  const before = descriptions.get(node);
  if (before === child) {
    return;
  }
  descriptions.set(node, child);
  for (const name in { ...before?.props, ...child.props }) {
    if (child.props[name] !== before?.props[name]) {
      setProp(node, name, child.props[name]);
    }
  }
  if (!("html" in child.props)) {
    patch(node, child.children);
  }
  // This comes last, since a list can hold only a value that is among its options.
  setContent(node, child);
}

function setProp(element, name, value) {
  if (name.startsWith("on")) {
    // A listener that is added again is not doubled.
    element.addEventListener(name.slice(2), callListener);
  } else if (name === "html") {
    element.innerHTML = value;
  } else if (["key", "value", "checked"].includes(name)) {
    return;
  } else if (value === undefined || value === null || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true ? "" : value);
  }
}

function callListener(event) {
  descriptions.get(event.currentTarget).props[`on${event.type}`]?.(event);
}

/** Make a control hold what its description says. What is already so is not written again. */
function setContent(control, { tag, props }) {
  if ("checked" in props) {
    control.checked = props.checked;
  }
  if (props.value === undefined) {
    return;
  }
  if (props.multiple) {
    const chosen = new Set(props.value);
    for (const option of control.options) {
      option.selected = chosen.has(option.value);
    }
  } else if (tag === "option" || control.value !== String(props.value)) {
    // An option that has been given no value takes its text for one, so it is always given one.
    control.value = props.value;
  }
}
