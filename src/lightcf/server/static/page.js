import { byId, element } from "./dom.js";

const REASONS = 5;
let token = "";
let history = [];

async function ask(path, query = {}, body = undefined) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
  });
  const answer = await response.json();
  byId("unlock").hidden = response.status !== 401;
  if (response.status === 401) throw new Error(token ? "That token is wrong." : "");
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

// Makes an event handler that shows what went wrong.
const handler = (action) => async (event) => {
  event?.preventDefault();
  byId("problem").textContent = "";
  try {
    await action();
  } catch (error) {
    byId("problem").textContent = error.message;
  }
};

// Makes a wrapper for promises that settles only for the newest, so a slow answer never replaces a later one.
function newestOnly() {
  let newest;
  return (promise) => {
    newest = promise;
    return new Promise((resolve, reject) => promise.then((value) => newest === promise && resolve(value), reject));
  };
}
const [newestResults, newestItems, newestUsers] = [newestOnly(), newestOnly(), newestOnly()];

const button = (text, action, properties = {}) =>
  element("button", { type: "button", className: "small", onclick: handler(action), ...properties }, text);
const number = (value) => element("span", { className: "quiet number" }, value.toFixed(3));

function label({ item, title }) {
  const id = title ? [element("small", { className: "quiet" }, item)] : [];
  return element("span", { className: "name" }, element("bdi", {}, title || item), ...id);
}

const itemLine = (row, ...extras) => element("div", { className: "line" }, label(row), ...extras);
const similarButton = (row) => button("Similar", () => showSimilar(row));
const addButton = (row) => button("Add", () => showHistory([...without(row), row]));
const without = (row) => history.filter(({ item }) => item !== row.item);

function showResults(title, rows, user = null) {
  const remark = rows[0]?.fallback ? "The model has nothing to go on, so these are popular items." : "";
  byId("results-title").textContent = title;
  byId("remark").textContent = rows.length ? remark : "There is nothing to list.";
  const entries = rows.map((row) => {
    const reasons = element("ul", { className: "reasons" });
    const why = user !== null && !row.fallback ? [button("Why", () => toggleReasons(reasons, user, row))] : [];
    const actions = [number(row.score), ...why, similarButton(row), addButton(row)];
    return element("li", {}, itemLine(row, ...actions), reasons);
  });
  byId("results").replaceChildren(...entries);
}

async function toggleReasons(list, user, { item }) {
  if (list.hasChildNodes()) return list.replaceChildren();
  const parts = await ask("explain", { user, item });
  const largest = parts.filter((part) => part.item !== null).slice(0, REASONS);
  const rest = parts.slice(largest.length).reduce((sum, part) => sum + part.contribution, 0);
  const worded = largest.map((part) => (part.reason ? { ...part, item: part.reason, title: null } : part));
  const rows = [...worded, { item: "Everything else", contribution: rest }];
  list.replaceChildren(...rows.map((row) => element("li", {}, itemLine(row, number(row.contribution)))));
}

function setHistory(title, rows) {
  history = rows;
  byId("history-title").textContent = rows.length ? title : "";
  const chips = rows.map((row) =>
    button(row.title || row.item, () => showHistory(without(row)), { className: "chip", title: "Remove" }),
  );
  byId("history").replaceChildren(...(rows.length ? [button("Clear", () => showHistory([]))] : []), ...chips);
}

async function showUser() {
  const user = byId("user").value;
  const answers = Promise.all([ask("recommend", { user }), ask("history", { user, k: 1000 }).catch(() => [])]);
  const [rows, liked] = await newestResults(answers);
  setHistory(`${user} liked`, liked);
  showResults(`For ${user}`, rows, user);
}

async function showHistory(rows) {
  byId("user").value = "";
  setHistory("A new user liked", rows);
  const body = { history: rows.map(({ item }) => item) };
  showResults("For this history", await newestResults(ask("recommend", {}, body)));
}

async function showSimilar({ item, title }) {
  showResults(`Like ${title || item}`, await newestResults(ask("similar", { item })));
  byId("results-title").scrollIntoView({ block: "nearest" });
}

async function findItems() {
  const rows = await newestItems(ask("items", { q: byId("search").value, k: 5 }));
  const entries = rows.map((row) => element("li", {}, itemLine(row, similarButton(row), addButton(row))));
  byId("found").replaceChildren(...(rows.length ? entries : [element("li", { className: "quiet" }, "No such item.")]));
}

async function findUsers() {
  const rows = await newestUsers(ask("users", { q: byId("user").value.slice(0, 200) }));
  byId("users").replaceChildren(...rows.map(({ user }) => element("option", { value: user })));
  if (rows.length) byId("user").placeholder = `Such as ${rows[0].user}`;
}

async function start() {
  token = byId("token").value.trim();
  const { model, users, items, reload_error } = await ask("health");
  byId("model").textContent = `${model} · ${users.toLocaleString()} users · ${items.toLocaleString()} items`;
  if (reload_error) byId("problem").textContent = `Still serving the previous model. ${reload_error}`;
  byId("workspace").hidden = false;
  await Promise.all([findItems(), findUsers()]);
}

byId("unlock").onsubmit = handler(start);
byId("choose").onsubmit = handler(showUser);
byId("user").oninput = handler(findUsers);
byId("search").oninput = handler(findItems);
handler(start)();
