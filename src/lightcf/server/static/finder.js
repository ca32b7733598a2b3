// Searching for items and users.

import { linkTo } from "./address.js";
import { get } from "./api.js";
import { byId, element } from "./dom.js";
import { described, itemRow, nameOf } from "./items.js";
import { rowList } from "./keys.js";
import { button, growing, handler, newestOnly, quiet, tag } from "./widgets.js";

const PAUSE = 120; // milliseconds after the last key
const [search, found, user] = ["search", "found", "user"].map(byId);
const [newestItems, newestUsers] = [newestOnly(), newestOnly()];
let pick;

// Says what choosing an item does in this view.
export function useFinder(label, action) {
  search.placeholder = search.ariaLabel = label;
  pick = action;
}

export function clearFinder() {
  search.value = "";
  return findItems();
}

function choice(card) {
  const choose = () => {
    byId("answer-title").focus({ preventScroll: true });
    pick(card.item);
    return clearFinder();
  };
  return itemRow(card, { name: button(choose, { className: "name" }, tag("bdi", "", nameOf(card))) });
}

async function findItems() {
  const q = search.value.trim();
  const load = async (k) => {
    const cards = await described(await get("items", { q, k }));
    if (!cards.length) return { nodes: [quiet("No item has all of these words.")] };
    return { nodes: [rowList("compact", cards.map(choice))], more: cards.length === k };
  };
  const list = await newestItems(Promise.resolve(q && growing(load, 6)));
  found.replaceChildren(...(list ? [list] : []));
}

async function findUsers() {
  const rows = await newestUsers(get("users", { q: user.value.slice(0, 200) }));
  byId("users").replaceChildren(...rows.map(({ user }) => element("option", { value: user })));
}

function paused(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(handler(action), PAUSE);
  };
}

function lookUp(subject) {
  location.hash = linkTo("user", subject);
}

async function enterResults() {
  await findItems();
  found.querySelector("button")?.focus();
}

// A search that comes due after the focus has entered its results would take that focus away.
search.oninput = paused(() => found.contains(document.activeElement) || findItems());
search.onkeydown = (event) => {
  if (event.key === "ArrowDown") handler(enterResults)(event);
};
found.onkeydown = ({ key }) => {
  if (key !== "Escape") return;
  search.focus();
  clearFinder();
};
byId("finder").onsubmit = handler(enterResults);
user.oninput = paused(findUsers);
byId("choose").onsubmit = handler(() => {
  byId("title").focus({ preventScroll: true });
  lookUp({ user: user.value });
});
byId("anyone").onclick = handler(async () => lookUp(await get("page/anyone")));
