// The small parts that every view is made of.

import { byId, element } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const MOST_ROWS = 1000; // the server's limit on k

export const tag = (name, className, ...children) => element(name, className ? { className } : {}, ...children);
export const notice = (...children) => tag("p", "notice", ...children);
export const quiet = (...children) => tag("p", "quiet", ...children);

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2, useGrouping: "min2" });
export const count = (value, noun) => `${value.toLocaleString("en")} ${noun}${value === 1 ? "" : "s"}`;
export const score = (value) =>
  (Math.abs(value) < 100 ? Number(value).toPrecision(3) : number(Math.round(value))).replace(/^-/, "−");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const day = (seconds) =>
  new Date(seconds * 1000).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });

// The security policy refuses style attributes, but not properties that a script sets.
export function styled(node, variables) {
  for (const [name, value] of Object.entries(variables)) node.style.setProperty(`--${name}`, value);
  return node;
}

export const bar = (share, className = "") => tag("span", "bar", styled(tag("span", className), { share }));

export const terms = (pairs) =>
  tag("dl", "", ...pairs.flatMap(([name, text]) => [tag("dt", "", name), tag("dd", "", text)]));

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((each) => document.createElementNS(SVG, each));
  use.setAttribute("href", `#icon-${name}`);
  svg.ariaHidden = "true";
  svg.append(use);
  return svg;
}

export function report(error) {
  byId("problem").textContent = error?.message ?? "";
  if (error?.status === 401) {
    byId("view").hidden = byId("views").hidden = true;
    byId("unlock").hidden = false;
    byId("token").focus();
  }
}

// Makes an event handler that shows what went wrong.
export const handler = (action) => async (event) => {
  event?.preventDefault();
  try {
    await action(event);
  } catch (error) {
    report(error);
  }
};

export const button = (action, properties, ...children) =>
  element("button", { type: "button", onclick: handler(action), ...properties }, ...children);

export const iconButton = (name, label, action) =>
  button(action, { className: "icon", ariaLabel: label, title: label }, icon(name));

// Makes a wrapper for promises that settles only for the newest, so a slow answer never replaces a later one.
export function newestOnly() {
  let newest;
  return (promise) => {
    newest = promise;
    const ifNewest = (settle) => (value) => newest === promise && settle(value);
    return new Promise((resolve, reject) => promise.then(ifNewest(resolve), ifNewest(reject)));
  };
}

// Shows the nodes that `load(k)` gives and, if it has more, a button that asks for them.
export async function growing(load, k) {
  const { nodes, more } = await load(k);
  const box = tag("div", "growing", ...nodes);
  const grow = async () => {
    const longer = await growing(load, Math.min(2 * k, MOST_ROWS));
    const rows = [...longer.querySelectorAll(".rows > li")];
    box.replaceWith(longer);
    (rows[k] ?? rows.at(-1))?.querySelector("a, button").focus();
  };
  if (more && k < MOST_ROWS) box.append(button(grow, { className: "more" }, "Show more"));
  return box;
}
