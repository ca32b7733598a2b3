// Keeps the page in step with its address and with the live model.

import { about, modelName } from "./about.js";
import { current, linkTo, settle, subjectOf } from "./address.js";
import { get, useToken } from "./api.js";
import { byId } from "./dom.js";
import { clearFinder, useFinder } from "./finder.js";
import { useColumns } from "./items.js";
import { offerRules, showRules } from "./rules.js";
import { views } from "./views.js";
import { count, day, handler, newestOnly, report } from "./widgets.js";

const CHECK_EVERY = 5000; // milliseconds
const VIEWS = { ...views, model: about };
const main = document.querySelector("main");
const newest = newestOnly();
const last = {}; // the subjects that the User and Item tabs return to
let model, health, shown;
let swapped = 0; // when another model took over

// Returns whether another model has taken over.
async function checkModel() {
  const now = await get("health");
  const isNew = now.id !== health?.id;
  if (isNew) {
    model = await get("page/model");
    useColumns(model);
    offerRules(model);
    const facts = [modelName(model), count(model.users, "user"), count(model.items, "item")];
    byId("model").textContent = [...facts, ...(model.period ? [`to ${day(model.period[1])}`] : [])]
      .map((fact) => fact.replaceAll(" ", "\u00a0"))
      .join(" · ");
  }
  if (isNew && health) swapped = Date.now();
  const news = Date.now() - swapped < CHECK_EVERY ? "A new model has taken over." : "";
  const words = now.reload_error ? `Still serving the previous model. ${now.reload_error}` : news;
  if (byId("news").textContent !== words) byId("news").textContent = words;
  health = now;
  return isNew;
}

// An address that names no subject gets one, so that the page never starts empty.
async function subjectFor({ view, user, item }) {
  if (!Object.hasOwn(VIEWS, view)) return { view: "user", ...(await subjectFor({ view: "user", user })) };
  if (view === "user" && !user) return get("page/anyone");
  return view === "item" && !item ? { item: (await get("items", { k: 1 }))[0].item } : {};
}

function show(state, parts) {
  byId("unlock").hidden = true;
  byId("view").hidden = byId("views").hidden = false;
  byId("title").replaceChildren(...parts.title);
  byId("lead").textContent = parts.lead;
  byId("about").replaceChildren(...(parts.about ?? []));
  byId("choose").hidden = state.view !== "user";
  byId("workspace").hidden = !parts.list;
  document.title = `${byId("title").textContent} · lightcf`;
  if (parts.list) {
    byId("subject-title").textContent = parts.subject;
    byId("answer-title").textContent = parts.answer;
    byId("context").replaceChildren(...parts.context);
    byId("results").replaceChildren(parts.list);
    useFinder(...parts.finder);
    showRules(state);
  }
  if (state.view === "user" || state.view === "item") last[state.view] = { [state.view]: state[state.view] };
  for (const link of byId("views").children) {
    link.href = linkTo(link.dataset.view, last[link.dataset.view]);
    link.ariaCurrent = link.dataset.view === state.view ? "page" : null;
  }
  byId("cart-count").textContent = state.cart.length || "";
}

// A new subject's title takes the focus, unless Random is to be pressed again.
function focusTitle(before) {
  scrollTo(0, 0);
  if (before.id !== "anyone") byId("title").focus();
}

// The focus stays where it was. If that control is gone, it goes to its twin or to the list's title.
function keepFocus(before, wasInList) {
  if (before.isConnected && before.checkVisibility()) return;
  const twin = [...main.querySelectorAll("[data-key]")].find((each) => each.dataset.key === before.dataset.key);
  (twin ?? byId(byId("workspace").hidden ? "title" : "answer-title")).focus({ preventScroll: !wasInList });
}

async function render() {
  main.ariaBusy = "true";
  try {
    settle(await newest(checkModel().then(() => subjectFor(current()))));
    const state = current();
    const parts = await newest(Promise.resolve(VIEWS[state.view](state, model, health)));
    const subject = subjectOf(state);
    const before = document.activeElement;
    const wasInList = byId("answer").contains(before);
    if (subject !== shown) {
      byId("user").value = parts.user ?? "";
      clearFinder();
    }
    show(state, parts);
    if (shown && subject !== shown) focusTitle(before);
    else keepFocus(before, wasInList);
    shown = subject;
    report(null);
  } catch (error) {
    report(error);
  }
  main.ariaBusy = "false";
}

const watch = handler(async () => {
  if (document.hidden || !byId("unlock").hidden || main.ariaBusy === "true") return;
  if ((await checkModel()) || byId("problem").textContent) await render();
});

// The list changes under the pointer, so the second half of a double click would act on another item.
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("a, button, summary")) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", ignoreSecondClick, { capture: true });
addEventListener("hashchange", render);
document.addEventListener("visibilitychange", watch);
setInterval(watch, CHECK_EVERY);
byId("unlock").onsubmit = handler(() => {
  useToken(byId("token").value.trim());
  return render();
});
render();
