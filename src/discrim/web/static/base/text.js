// What the server has put into the page: its texts, and its description of every option.

/** The keys are explained by `describe_form` in form.py, and by `page` in app.py. */
export const settings = JSON.parse(document.getElementById("settings").textContent);

/** Return a text of page.toml in the page's language, with its `{fields}` filled in. */
export function say(key, fields = {}) {
  return settings.texts[key].replace(/\{(\w+)\}/g, (_, name) => fields[name]);
}

/** Return texts as a list within a sentence. */
export function listed(texts) {
  return texts.join(say("between_items"));
}

/** Return the label of a value among [value, label] pairs, or else the value itself. */
export function labelIn(pairs, value) {
  return pairs.find(([each]) => each === value)?.[1] ?? value;
}
