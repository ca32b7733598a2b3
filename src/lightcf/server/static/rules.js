// The rules to try. The address holds them in the command's own words, such as price=10..50.

import { add, change, remove } from "./address.js";
import { byId, element } from "./dom.js";
import { spoken } from "./items.js";
import { button, handler, icon, tag } from "./widgets.js";

const VERBS = {
  Only: (column, value) => ["where", `${column}=${value}`],
  Never: (column, value) => ["where", `${column}!=${value}`],
  Favour: (column, value) => ["boost", `${column}=${value}:3`],
  "Hold back": (column, value) => ["boost", `${column}=${value}:0.33`],
  Limit: (column) => ["max_per", `${column}=${most.value}`],
};
const FIELDS = ["verb", "column", "value", "low", "high", "most", "diversity", "repeats"];
const [verb, column, value, low, high, most, diversity, repeats] = FIELDS.map(byId);
let columns = [];

const chosen = () => columns[column.selectedIndex];
const isRange = () => "min" in chosen();

export function offerRules(model) {
  columns = model.columns.filter((each) => each.name !== model.pictures && (each.values?.length || each.min != null));
  column.replaceChildren(...columns.map(({ name }) => element("option", {}, spoken(name))));
  byId("rule").hidden = !columns.length;
  byId("no-columns").hidden = columns.length > 0;
  if (columns.length) showFields();
}

function showFields() {
  const { kind, values = [], min, max } = chosen();
  const wanted = verb.value === "Limit" ? [most] : isRange() ? [low, high] : [value];
  for (const field of [value, low, high, most]) field.disabled = field.parentNode.hidden = !wanted.includes(field);
  low.type = high.type = kind === "date" ? "date" : "number";
  [value.placeholder, low.placeholder, high.placeholder] = [`Such as ${values[0]}`, min, max];
  byId("values").replaceChildren(...values.map((each) => element("option", { value: each })));
}

function apply() {
  add(...VERBS[verb.value](chosen().name, isRange() ? `${low.value}..${high.value}` : value.value.trim()));
  value.value = low.value = high.value = "";
}

function inWords(kind, rule) {
  const [, test, factor] = (kind === "boost" && rule.match(/^(.*):([^:]*)$/s)) || [rule, rule];
  const [, name, not, text] = test.match(/^([^<>]*?)(!?)=(.*)$/s) ?? [];
  if (!name) return rule;
  if (kind === "max_per") return `At most ${text} per ${spoken(name)}`;
  const [, from, to] = text.match(/^([\d.eE-]*)\.\.([\d.eE-]*)$/) ?? [];
  const values = from === undefined ? text : [from && `from ${from}`, to && `up to ${to}`].filter(Boolean).join(" ");
  const what = `${spoken(name)}: ${values || "any"}`;
  if (kind === "where") return `${not ? "Never" : "Only"} ${what}`;
  return `${factor < 1 ? "Hold back" : "Favour"} ${not ? "all but " : ""}${what} (×${factor})`;
}

const chip = (words, action) =>
  button(action, { className: "chip", ariaLabel: `Remove the rule: ${words}` }, tag("span", "", words), icon("remove"));

const isPersonal = ({ view }) => view === "user" || view === "visitor";

export function showRules(state) {
  const chips = ["where", "boost", "max_per"].flatMap((kind) =>
    state[kind].map((rule) => chip(inWords(kind, rule), () => remove(kind, rule))),
  );
  if (state.diversity) chips.push(chip(`Variety ${state.diversity}`, () => change({ diversity: "" })));
  if (state.repeats && isPersonal(state)) chips.push(chip("Repeats allowed", () => change({ repeats: "" })));
  byId("applied").replaceChildren(...chips);
  diversity.value = state.diversity ?? 0;
  repeats.checked = Boolean(state.repeats);
  repeats.parentNode.hidden = !isPersonal(state);
}

// The rules as the fields of a request. With none, it is empty.
export function ruleFields(state) {
  const fields = Object.entries({ where: state.where, boost: state.boost, max_per: state.max_per });
  return {
    ...Object.fromEntries(fields.filter(([, rules]) => rules.length)),
    ...(state.diversity && { diversity: Number(state.diversity) }),
    ...(state.repeats && isPersonal(state) && { repeats: true }),
  };
}

verb.append(...Object.keys(VERBS).map((name) => element("option", {}, name)));
verb.onchange = column.onchange = showFields;
byId("rule").onsubmit = handler(apply);
diversity.onchange = () => change({ diversity: diversity.valueAsNumber });
repeats.onchange = () => change({ repeats: repeats.checked && "yes" });
