// What the model is, what it learned from and how it scored.

import { cellText, spoken } from "./items.js";
import { bar, capital, count, day, notice, quiet, tag, terms } from "./widgets.js";

const KINDS = {
  temporal: [
    "Time-aware model",
    "It weighs a user's taste, what they took lately, what tends to follow that, and what is trending.",
  ],
  auto: ["Automatic choice", "Several models were tried on this log, and the best one or the best blend was kept."],
  popularity: ["Best sellers", "Everyone gets the most liked items that they do not have yet."],
  itemknn: ["Item neighbours", "It lists the items that are most often liked by the same people as a user's own."],
};
const LEARNED = "It learns from who liked what: users who agreed in the past are likely to agree again.";
const METRICS = {
  recall: (k) => ["Found", `Of the items that users went on to take, the share that was in their top ${k}.`],
  ndcg: (k) => ["Ranked high", `How near the top of their ${k} those items stood. A perfect order scores 100%.`],
};

const kindOf = ({ model }) => (Object.hasOwn(KINDS, model) ? KINDS[model] : [model, LEARNED]);
export const modelName = (model) => kindOf(model)[0];

const percent = (share) => share.toLocaleString("en", { style: "percent", minimumFractionDigits: 1 });
const panel = (title, ...children) => tag("section", "panel", tag("h2", "", title), ...children);
const figure = (value, label) => tag("div", "panel", tag("dt", "", label), tag("dd", "", value));

function chart(metric, { model, validation, tried }) {
  const [name, k] = metric.split("@");
  const [title, meaning] = METRICS[name]?.(k) ?? [name, ""];
  const rivals = Object.entries(tried)
    .map(([label, scores]) => [label, scores[metric]])
    .filter(([, value]) => value != null);
  const own = rivals.find(([, value]) => value === validation[metric]) ?? ["this model", validation[metric]];
  const lines = [...new Set([own, ...rivals])].sort((a, b) => b[1] - a[1]);
  const line = (each) => {
    const size = bar(each[1] / (lines[0][1] || 1), each === own ? "" : "rival");
    return tag(
      "li",
      each === own ? "own" : "",
      tag("span", "", each[0] === model ? "This model" : capital(each[0])),
      size,
      tag("span", "figure", percent(each[1])),
    );
  };
  return tag(
    "div",
    "chart",
    tag("h3", "", `${title} `, tag("code", "", metric)),
    quiet(meaning),
    tag("ul", "parts", ...lines.map(line)),
  );
}

function scores(model) {
  const metrics = Object.keys(model.validation ?? {});
  if (!metrics.length) {
    return [
      quiet(model.reason ?? ""),
      notice(
        "No data was held out to score this model. ",
        tag("code", "", "lightcf backtest"),
        " or ",
        tag("code", "", "lightcf evaluate"),
        " can measure it.",
      ),
    ];
  }
  const recall = metrics.find((name) => name.startsWith("recall@"));
  const times = model.validation[recall] / model.popularity?.[recall];
  const verdict = [
    "Its lists found ",
    tag("strong", "", `${times.toFixed(1)} times`),
    " as much of what users took as the best sellers did.",
  ];
  const caution =
    "These scores come from data held out while fitting. Any choice made on that data flatters them a little.";
  return [
    Number.isFinite(times) ? tag("p", "verdict", ...verdict) : "",
    quiet(model.reason ?? ""),
    ...metrics.map((metric) => chart(metric, model)),
    quiet(caution, model.updates ? ` They are from before its ${count(model.updates, "update")}.` : ""),
  ];
}

function contents({ name, kind, values, distinct, min, max }, pictures) {
  if (name === pictures) return "pictures";
  if (values)
    return `${values.slice(0, 3).join(", ")}${distinct > 3 ? ` and ${(distinct - 3).toLocaleString("en")} more` : ""}`;
  return min == null ? kind : `${cellText(min, kind)} to ${cellText(max, kind)}`;
}

function catalogue({ columns, pictures }) {
  if (!columns.length)
    return quiet(
      "It has no columns. Fit with ",
      tag("code", "", "--items"),
      " to see them here, and to try rules on them.",
    );
  const gaps = ({ filled }) => (filled < 1 ? ` (${percent(filled)} filled)` : "");
  return terms(columns.map((column) => [capital(spoken(column.name)), contents(column, pictures) + gaps(column)]));
}

export function about(_, model, health) {
  const figures = ["users", "items", "events"].map((name) => figure(model[name].toLocaleString("en"), capital(name)));
  if (model.period) figures.push(figure(day(model.period[1]), "The log ends"));
  const served = [
    ["Model", [model.model, model.members.join(" + ")].filter(Boolean).join(", built on ")],
    ...(model.period ? [["Log", model.period.map(day).join(" to ")]] : []),
    ["File", health.file],
    ["Id", health.id],
    ...(health.unavailable ? [["Unavailable", count(health.unavailable, "item")]] : []),
    ["Live since", new Date(health.loaded).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })],
  ];
  const settings = Object.entries(model.settings).filter(([, value]) => value !== null);
  const written = settings.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
  const drawer = written.length ? tag("details", "", tag("summary", "", "Settings"), terms(written)) : "";
  const side = tag(
    "div",
    "stack",
    panel("Its catalogue", catalogue(model)),
    panel("Being served", terms(served), drawer),
  );
  return {
    title: [modelName(model)],
    lead: kindOf(model)[1],
    about: [
      ...model.warnings.map((warning) => notice(warning)),
      tag("dl", "figures", ...figures),
      tag("div", "halves", panel("How it scored", ...scores(model)), side),
    ],
  };
}
