// How an item looks: its picture, its name and its cells of the catalogue.

import { linkTo } from "./address.js";
import { post } from "./api.js";
import { element } from "./dom.js";
import { number, styled, tag } from "./widgets.js";

const FACTS = 4; // cells in a row
const SLICES = 4; // named parts of a mix
const BATCH = 1000; // the server's limit
const FLAG = /^(yes|no|true|false|[ynft]|[\d.]+)$/i; // values that mean nothing without their column's name

let columns = [];
let grouping; // the column whose values colour the items

export function useColumns(model) {
  columns = model.columns.filter(({ name }) => name !== model.pictures);
  grouping = columns.find(({ values }) => values?.some((value) => !FLAG.test(value)));
}

// Joins each row with what the catalogue says of its item.
export async function described(rows) {
  if (!rows.length) return [];
  const cards = await post("page/items", { items: rows.slice(0, BATCH).map(({ item }) => item) });
  const joined = cards.map((card, place) => ({ cells: {}, unknown: !card, ...card, ...rows[place] }));
  return [...joined, ...(await described(rows.slice(BATCH)))];
}

export const nameOf = ({ item, title }) => title || item;
export const spoken = (column) => column.replaceAll("_", " ");
const cellOf = (card, column) => (column && Object.hasOwn(card.cells, column.name) ? card.cells[column.name] : []);
const groupsOf = (card) => [cellOf(card, grouping)].flat();

export function cellText(value, kind) {
  if (kind === "number") return number(value);
  return kind === "date" ? value.slice(0, 10) : [value].flat().join(", ");
}

export const filledCells = (card) =>
  columns.filter(({ name }) => Object.hasOwn(card.cells, name)).map((column) => [column, cellOf(card, column)]);

// The commonest values get hues that lie far apart.
function hue(text) {
  const place = grouping?.values.indexOf(text) ?? -1;
  return (265 + 137.5 * (place < 0 ? [...text].reduce((sum, letter) => sum + letter.codePointAt(0), 0) : place)) % 360;
}

export function tile(card) {
  const initials = (nameOf(card).match(/(?<![\p{L}\p{N}'’-])\p{L}/gu) ?? [...nameOf(card)]).slice(0, 2).join("");
  const box = element("span", { className: "tile", ariaHidden: "true" }, initials.toUpperCase());
  if (card.picture) {
    const picture = element("img", { alt: "", loading: "lazy", referrerPolicy: "no-referrer", src: card.picture });
    picture.onerror = () => picture.remove();
    box.append(picture);
  }
  return styled(box, { hue: hue(groupsOf(card).at(-1) ?? card.item) });
}

function facts(card) {
  const cells = filledCells(card).filter(([{ kind }]) => kind !== "text" && kind !== "label");
  return cells.slice(0, FACTS).map(([{ name, kind }, value]) => {
    const text = cellText(value, kind);
    return kind === "number" || kind === "date" || FLAG.test(text)
      ? `${spoken(name)}: ${text}`.replaceAll(" ", "\u00a0")
      : text;
  });
}

export const itemLink = (card) =>
  element("a", { href: linkTo("item", { item: card.item }), className: "name" }, tag("bdi", "", nameOf(card)));

// `name` leads to the item unless another node is given, and `notes` take the place of its cells.
export function itemRow(
  card,
  { name = itemLink(card), notes = facts(card), badges = [], below = [], actions = [] } = {},
) {
  const labels = [card.unknown && "Unknown to the model", card.likes === 0 && "No likes yet", ...badges].filter(
    Boolean,
  );
  const heading = tag("div", "heading", name, ...labels.map((label) => tag("span", "badge", label)));
  const text = tag("div", "text", heading, tag("p", "facts", notes.filter(Boolean).join("\u00a0· ")));
  return tag("li", "", tile(card), text, tag("div", "actions", ...actions), ...below);
}

// A bar of the kinds of item in a list, so that a past and its recommendations compare at a glance.
export function mix(cards) {
  const groups = [...Map.groupBy(cards.flatMap(groupsOf), (value) => value)].sort((a, b) => b[1].length - a[1].length);
  if (!groups.length || cards.length < 2) return "";
  const total = groups.reduce((sum, [, members]) => sum + members.length, 0);
  const slices = groups.map(([value, { length }]) => ({ value, hue: hue(value), share: length / total }));
  const key = ({ value, hue, share }) => styled(tag("span", "", `${value} ${Math.round(100 * share)}%`), { hue });
  const strip = tag(
    "div",
    "strip",
    ...slices.map(({ hue, share }) => styled(tag("span"), { hue, share: 100 * share })),
  );
  return tag("div", "mix", strip, tag("p", "legend", ...slices.slice(0, SLICES).map(key)));
}
