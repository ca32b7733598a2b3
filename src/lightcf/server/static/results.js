// The model's list. It comes from the same endpoints that a shop would call.

import { add, current, remove, subjectOf } from "./address.js";
import { ifRefused, post } from "./api.js";
import { element } from "./dom.js";
import { described, itemRow, mix, nameOf } from "./items.js";
import { rowList } from "./keys.js";
import { reason } from "./reasons.js";
import { ruleFields } from "./rules.js";
import { growing, iconButton, notice, score, tag } from "./widgets.js";

const FIRST = 10; // rows
let shown = {}; // a list that was made longer stays so while its subject does

export function cartButton(card) {
  const isIn = current().cart.includes(card.item);
  const label = isIn ? `Take ${nameOf(card)} out of the cart` : `Put ${nameOf(card)} in the cart`;
  const node = iconButton(isIn ? "done" : "cart", label, () => (isIn ? remove : add)("cart", card.item));
  node.dataset.key = `cart ${card.item}`;
  return node;
}

const historyButton = (card) =>
  iconButton("add", `Add ${nameOf(card)} to the history`, () => add("history", card.item));

function request(path, body) {
  const quoted = `'${JSON.stringify(body).replaceAll("'", `'\\''`)}'`;
  const command = `curl ${new URL(path, location.href)} -d ${quoted}`;
  return tag("details", "request", tag("summary", "", "This list as a request"), tag("code", "", command));
}

// A list for a `person` has reasons. `fallback` says why the list is only popular items, if it turns out so.
export function results(state, path, question, { person, fallback } = {}) {
  const rules = ruleFields(state);
  const hasRules = Object.keys(rules).length > 0;

  async function load(k) {
    shown = { subject: subjectOf(state), k };
    const body = { ...question, ...rules, k };
    const [cards, plain] = await Promise.all([
      post(path, body).then(described),
      hasRules ? post(path, { ...question, k }) : null,
    ]);
    if (!cards.length)
      return { nodes: [notice(hasRules ? "No item passes these rules." : "There is nothing to list.")] };
    const row = (card) =>
      itemRow(card, {
        badges: [plain?.every(({ item }) => item !== card.item) && "By a rule"],
        below: person && !card.fallback ? [reason(person, card)] : [],
        actions: [
          element("span", { className: "figure", title: "Score" }, score(card.score)),
          person ? historyButton(card) : "",
          cartButton(card),
        ],
      });
    const nodes = [cards[0].fallback ? notice(...fallback) : "", mix(cards), rowList("ranked", cards.map(row))];
    return { nodes: [...nodes, request(path, body)], more: cards.length === k };
  }

  return growing(load, shown.subject === subjectOf(state) ? shown.k : FIRST).catch(
    ifRefused(({ message }) => notice(message)),
  );
}
