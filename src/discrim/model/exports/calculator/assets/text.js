// The model as `page.py` wrote it, and its texts. Names and labels are only ever items of arrays or
// keys of a Map, and reach the page as text nodes, so that none can act as markup or as a property.

const MODEL = JSON.parse(document.getElementById("model").textContent);

const MOST_LISTED = 12; // A longer list in a sentence is cut short, and its length is given.

/** Input that cannot be read. `field` is the index of the field at fault, if there is one. */
class Problem extends Error {
  constructor(message, field = null) {
    super(message);
    this.field = field;
  }
}

/** Return a text of the catalog with its {fields} filled in. An array is written as a list. */
function say(key, fields = {}) {
  return MODEL.texts[key].replace(/\{(\w+)\}/g, (_, name) => {
    const value = fields[name];
    return Array.isArray(value) ? listed(value) : value;
  });
}

function listed(items) {
  const text = items.slice(0, MOST_LISTED).join(say("comma"));
  return items.length > MOST_LISTED ? say("and_more", { listed: text, count: items.length }) : text;
}

/** Return a chance as a percentage, which is never rounded to a certainty. */
function percent(chance) {
  const text = (100 * chance).toFixed(1);
  if (text === "100.0") {
    return ">99.9%";
  }
  return text === "0.0" ? "<0.1%" : `${text}%`;
}

/** Return a number to so many significant digits, without trailing zeros. */
function rounded(value, digits) {
  return String(Number(value.toPrecision(digits)));
}
