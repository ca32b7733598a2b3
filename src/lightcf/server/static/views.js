// The views with a list. Each gives the page's parts for one address, and changes nothing itself.

import { add, change, linkTo, remove } from "./address.js";
import { get, ifRefused } from "./api.js";
import { element } from "./dom.js";
import { cellText, described, filledCells, itemRow, mix, nameOf, spoken, tile } from "./items.js";
import { rowList } from "./keys.js";
import { cartButton, results } from "./results.js";
import {
  button,
  capital,
  count,
  day,
  growing,
  handler,
  iconButton,
  notice,
  number,
  quiet,
  tag,
  terms,
} from "./widgets.js";

const PAST = 12; // rows at first
const POPULAR = "so these are popular items.";

const userLink = ({ user }) =>
  element("a", { href: linkTo("user", { user }), className: "chip" }, tag("bdi", "", user));

// The items of one of the address's lists, latest first, with buttons that take them out.
async function chosen(state, name, heading, empty = "") {
  const cards = await described(state[name].toReversed().map((item) => ({ item })));
  if (!cards.length) return [empty && tag("p", "empty", empty)];
  const takeOut = (card) => iconButton("remove", `Remove ${nameOf(card)}`, () => remove(name, card.item));
  const rows = cards.map((card) => itemRow(card, { actions: [takeOut(card)] }));
  const clear = button(() => change({ [name]: [] }), { className: "plain" }, "Clear");
  return [tag("div", "subhead", tag("h3", "", heading), clear), rowList("compact chosen", rows)];
}

function past(known, model) {
  const weight = (value) => (model.weighting === "rating" ? `rated ${number(value)}` : "");
  const row = (card) =>
    itemRow(card, {
      ...(card.time !== null && { notes: [day(card.time), weight(card.weight)] }),
      badges: [card.weight === null && "Live event"],
    });
  const load = async (k) => {
    const cards = await described((k === PAST ? known : await get("page/user", { user: known.user, k })).past);
    const order = `${model.period ? "Latest" : "Top"} ${cards.length} of ${known.liked.toLocaleString("en")}`;
    const heading = tag("div", "subhead", tag("h3", "", cards.length < known.liked ? order : "All that they liked"));
    return { nodes: [heading, mix(cards), rowList("compact shelf", cards.map(row))], more: known.liked > k };
  };
  return known.liked ? growing(load, PAST) : tag("p", "empty", "They liked nothing in the log.");
}

async function lookalikes(user) {
  const rows = await get("users", { q: user.slice(0, 200), k: 6 });
  const heading = tag("div", "subhead", tag("h3", "", "Did you mean"));
  return rows.length
    ? tag("div", "", heading, tag("div", "chips", ...rows.map(userLink)))
    : tag("p", "empty", "No id is like this one. Check it, or press Random.");
}

async function user(state, model) {
  const known = await get("page/user", { user: state.user, k: PAST }).catch(ifRefused(() => null));
  const id = known?.user ?? state.user;
  const person = { user: id, ...(state.history.length && { history: state.history }) };
  const cause = known ? "This user liked nothing that the model knows" : `The model does not know the user “${id}”`;
  const [fresh, stored, list] = await Promise.all([
    chosen(state, "history", "Just added"),
    known ? past(known, model) : lookalikes(id),
    results(
      state,
      "recommend",
      { users: [id], history: person.history },
      { person, fallback: [`${cause}, ${POPULAR}`] },
    ),
  ]);
  const disliked = known?.disliked ? ` and disliked ${known.disliked.toLocaleString("en")}` : "";
  return {
    user: id,
    title: [known ? "User " : "Unknown user ", tag("bdi", "", id)],
    lead: known
      ? `Liked ${count(known.liked, "item")}${disliked}.`
      : "This id is not in the log that the model learned from.",
    subject: "Their past",
    finder: ["Add an item to their past", (item) => add("history", item)],
    context: [...fresh, stored],
    answer: "Recommended for them",
    list,
  };
}

async function visitor(state) {
  const person = { history: state.history };
  const cause = state.history.length ? "The model knows none of these items" : "Nothing is known of this visitor yet";
  const [context, list] = await Promise.all([
    chosen(state, "history", "Latest first", "Nothing yet. Search above, or press + beside an item in the list."),
    results(state, "recommend", person, { person, fallback: [`${cause}, ${POPULAR}`] }),
  ]);
  return {
    title: ["A new visitor"],
    lead: "Add what they look at, and watch the list follow.",
    subject: "Their history",
    finder: ["Add an item to their history", (item) => add("history", item)],
    context,
    answer: "Recommended for them",
    list,
  };
}

// On a large log the first audience takes seconds, so it waits until it is opened.
function audience({ item }) {
  const people = tag("div", "chips");
  const details = tag("details", "audience", tag("summary", "", "Who is most likely to take it"), people);
  const links = (rows) => (rows.length ? rows.map(userLink) : [quiet("Nobody.")]);
  details.ontoggle = handler(async () => {
    if (people.hasChildNodes()) return;
    people.replaceChildren(
      ...(await get("audience", { item, k: 8 }).then(
        links,
        ifRefused((e) => [quiet(e.message)]),
      )),
    );
  });
  return details;
}

function profile(card) {
  const cells = filledCells(card).map(([{ name, kind }, value]) => [capital(spoken(name)), cellText(value, kind)]);
  return [tag("div", "hero", tile(card), cartButton(card)), terms([["Id", card.item], ...cells]), audience(card)];
}

async function item(state) {
  const [[card], list] = await Promise.all([
    described([{ item: state.item }]),
    results(state, "similar", { item: state.item }),
  ]);
  return {
    title: [card.unknown ? "Unknown item " : "", tag("bdi", "", nameOf(card))],
    lead: card.unknown
      ? ""
      : `Liked by ${card.likes ? count(card.likes, "user") : "nobody yet"}. Choose any item to go on from it.`,
    subject: "This item",
    finder: ["Find another item", (item) => (location.hash = linkTo("item", { item }))],
    context: card.unknown ? [] : profile(card),
    answer: "Similar items",
    list: card.unknown ? notice("The model does not know this item. Search for it by its title.") : list,
  };
}

async function cart(state) {
  const cause = state.cart.length ? "The model knows no order with these items" : "The cart is empty";
  const [context, list] = await Promise.all([
    chosen(
      state,
      "cart",
      count(state.cart.length, "item"),
      "Nothing yet. Search above, or press the cart beside any item.",
    ),
    results(state, "basket", { items: state.cart }, { fallback: [`${cause}, ${POPULAR}`] }),
  ]);
  return {
    title: ["The cart"],
    lead: "What people take together with these items.",
    subject: "In the cart",
    finder: ["Add an item to the cart", (item) => add("cart", item)],
    context,
    answer: "Goes well with it",
    list,
  };
}

export const views = { user, visitor, item, cart };
