// Why an item is in a list: one sentence, which opens into the parts of its score.

import { ifRefused, post } from "./api.js";
import { nameOf } from "./items.js";
import { bar, capital, count, quiet, report, score, tag } from "./widgets.js";

const PARTS = 4; // that are named
const TRACE = 0.02;

// The time-aware model words its parts. Those of other models are numbers, and get the same words here.
function wording(part) {
  const name = nameOf(part);
  const words = part.reason ?? (part.contribution > 0 ? `because you took ${name}` : `${name} counts against it`);
  if (words.endsWith(` ${name}`)) return [capital(words.slice(0, -name.length)), tag("bdi", "", name)];
  return words.startsWith(name) ? [tag("bdi", "", name), words.slice(name.length)] : [capital(words)];
}

function sentence([first, second], rest) {
  // An item's part that is a mere trace beside the user's own vector is no reason.
  const least = rest.reason ? 0 : Math.max(0, rest.contribution * TRACE);
  if (!(first?.contribution > least))
    return [capital(rest.reason ?? "fits your taste as a whole, more than any one item")];
  const [words, more] = [wording(first), second?.contribution > first.contribution / 2 ? wording(second) : []];
  return words[0] === more[0] && more[1] ? [...words, " and ", more[1]] : words;
}

function breakdown(parts, rest) {
  const bySize = parts.toSorted((a, b) => Math.abs(b.contribution) - Math.abs(a.contribution));
  const named = parts.filter((part) => part.contribution && bySize.slice(0, PARTS).includes(part));
  const sum = (some) => some.reduce((total, part) => total + part.contribution, 0);
  const whole = sum(parts) + rest.contribution;
  const lines = [
    ...named.map((part) => [wording(part), part.contribution]),
    [[`${count(parts.length - named.length, "other item")}`], sum(parts) - sum(named)],
    [[capital(rest.reason ?? "your taste as a whole")], rest.contribution],
  ];
  const largest = Math.max(...lines.map(([, value]) => Math.abs(value)));
  const digits = Math.min(Math.max(2 - Math.floor(Math.log10(largest)), 0), 8);
  const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(digits);
  const line = ([words, value]) => {
    const size = bar(Math.abs(value) / largest, value < 0 ? "against" : "");
    return tag("li", "", tag("span", "", ...words), size, tag("span", "figure", signed(value)));
  };
  const shown = lines.filter(([, value]) => Math.abs(value) > largest / 1000);
  return [tag("ul", "parts", ...shown.map(line)), quiet(`Together a score of ${score(whole)}, before any boost.`)];
}

// The list does not wait for its reasons: each fills in when it arrives.
export function reason(person, { item }) {
  const summary = tag("summary", "", "Why?");
  const details = tag("details", "why", summary);
  const fill = (rows) => {
    const [parts, rest] = [rows.slice(0, -1), rows.at(-1)];
    summary.replaceChildren(tag("span", "", ...sentence(parts, rest)));
    details.append(...breakdown(parts, rest));
  };
  post("explain", { ...person, item })
    .then(
      fill,
      ifRefused(() => details.remove()),
    )
    .catch(report);
  return details;
}
