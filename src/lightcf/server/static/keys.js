// A list is one row's worth of tab stops. The arrow keys, Home and End move between its rows.

import { element } from "./dom.js";

const controls = (row) => [...row.querySelectorAll("a, button, summary")];

export function rowList(className, rows) {
  const list = element("ol", { className: `rows ${className}` }, ...rows);
  const enter = (chosen) => {
    for (const row of rows) for (const control of controls(row)) control.tabIndex = row === chosen ? 0 : -1;
  };
  const rowOf = (node) => rows.find((row) => row.contains(node));

  list.addEventListener("focusin", ({ target }) => enter(rowOf(target)));
  list.addEventListener("keydown", (event) => {
    const row = rowOf(event.target);
    const next = { ArrowDown: row?.nextSibling, ArrowUp: row?.previousSibling, Home: rows[0], End: rows.at(-1) }[
      event.key
    ];
    if (!next) return;
    event.preventDefault();
    (controls(next)[controls(row).indexOf(event.target)] ?? controls(next)[0]).focus();
  });
  enter(rows[0]);
  return list;
}
