// The whole view lives in the address, after the #, which browsers do not send to any server.

const LISTS = ["history", "cart", "where", "boost", "max_per"];
const KEPT = ["cart", "where", "boost", "max_per", "diversity", "repeats"]; // from one view to the next

export function current() {
  const values = new URLSearchParams(location.hash.slice(1));
  const lists = LISTS.map((name) => [name, [...new Set(values.getAll(name))]]);
  return { view: "user", ...Object.fromEntries(values), ...Object.fromEntries(lists) };
}

function written(state) {
  const pairs = Object.entries(state).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return `#${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

// The address of another view, with the cart and the rules of this one.
export function linkTo(view, subject = {}) {
  const state = current();
  return written({ view, ...subject, ...Object.fromEntries(KEPT.map((name) => [name, state[name]])) });
}

export const subjectOf = ({ view, user, item }) => written({ view, user, item });
export const change = (changes) => (location.hash = written({ ...current(), ...changes }));
export const settle = (changes) => history.replaceState(null, "", written({ ...current(), ...changes }));
export const add = (name, value) => change({ [name]: [...new Set([...current()[name], value])] });
export const remove = (name, value) => change({ [name]: current()[name].filter((each) => each !== value) });
