// Helpers for plain objects and lists.
//
// A column or a class may have any name, even "constructor" or "__proto__". So an object that is
// keyed by such names is read with `own`, and extended as `{ ...record, [name]: value }`.

/** Return the record's own value for a key, and never an inherited one. */
export function own(record, key) {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Return the entries for which `wanted(key, value)` holds. */
export function filtered(record, wanted) {
  return Object.fromEntries(Object.entries(record).filter(([key, value]) => wanted(key, value)));
}

/** Return whether a field holds anything: not an empty text or list, nor an unticked box. */
export function isSet(value) {
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}

/** Return those of the named values that are set, in the order of the names. */
export function picked(values, names) {
  const given = names.filter((name) => isSet(values[name]));
  return Object.fromEntries(given.map((name) => [name, values[name]]));
}

/** Return one key for several names or numbers. `JSON.parse` takes it apart. */
export function keyOf(...parts) {
  return JSON.stringify(parts);
}

/** Return whether two values hold the same, in the same order. */
export function same(one, other) {
  return JSON.stringify(one) === JSON.stringify(other);
}

/** Return 0, 1, …, count − 1. */
export function range(count) {
  return [...Array(count).keys()];
}

/** Return a function that repeats its last answer while its argument is the very same object. */
export function remembering(compute) {
  let last = null;
  return (argument) => {
    if (last?.argument !== argument) {
      last = { argument, answer: compute(argument) };
    }
    return last.answer;
  };
}
