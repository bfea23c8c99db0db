// Opens the screen that the address names, keeps it up to date, and says when it is not.
//
// Gauges, roles, views and reasons are each fetched in a loop of their own. So one that waits for
// the allocator does not hold up the others.

import { address, restorePlace } from "./address.js";
import { doubt, standing } from "./cluster.js";
import { el, link, set } from "./dom.js";
import { Feed, keepFresh, session, signIn } from "./feed.js";
import { clock } from "./format.js";
import { patch, whenStill } from "./patch.js";
import { TABS, screenFor } from "./screens.js";
import { Section } from "./section.js";

const REFRESH_MS = 2000;
const REASON_REFRESH_MS = 5000;

/** How old the gauges may be, and any table, before the banner says so. In seconds. */
const SILENCE = 6;
const LATE = 30;

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");

/** Each ends its loops when it is aborted: one at a refusal of the token, one on leaving a screen. */
let visit = null;
let screen = null;

let gauges = null;
let sections = [];

/** When the gauges were first asked for, and when they last showed a service in good order. */
let began = null;
let lastUpdate = null;

function begin() {
  visit = new AbortController();
  began = Date.now();
  lastUpdate = null;
  gauges = new Feed("gauges", {}, visit.signal, () => {
    if (!gauges.failure && !doubt(gauges.answer)) lastUpdate = gauges.answeredAt / 1000;
    for (const section of sections) if (section.feed === gauges) section.redraw();
    whenStill(showFreshness);
  });
  const loaded = gauges.load();
  keepFresh(() => [gauges], REFRESH_MS, visit.signal);
  open(loaded);
}

/** Lays out the screen. Its place is restored when its own answers have come, and `awaited`. */
function open(awaited) {
  screen?.abort();
  screen = new AbortController();
  const signal = AbortSignal.any([visit.signal, screen.signal]);
  const { tab, heading, sections: specs } = screenFor(address());
  const h1 = set(el("h1", heading), { tabIndex: -1 });
  const hadFocus = main.contains(document.activeElement);
  sections = specs.map((spec) => new Section(spec, gauges, signal));
  main.replaceChildren(h1, ...sections.map((it) => it.element));
  if (hadFocus) h1.focus();
  scrollTo(0, 0);

  const tabs = Object.entries(TABS).map(([name, place]) => set(link(name, place), { ariaCurrent: name === tab ? "page" : null }));
  patch(document.querySelector("nav"), tabs);
  document.title = `${h1.textContent} · offerwheel`;
  byId("search").search.value = address().search ?? "";

  const own = sections.filter((it) => it.feed !== gauges);
  const loaded = Promise.all([awaited, ...own.map((it) => it.feed.load())]);
  restorePlace(loaded.then(() => new Promise(whenStill)), signal);
  for (const route of ["roles", "view"]) {
    const isKept = ({ spec, feed }) => feed.route === route && !(spec.isSteady && feed.answer);
    keepFresh(() => own.filter(isKept).map((it) => it.feed), REFRESH_MS, signal);
  }
  keepFresh(() => own.flatMap((it) => it.reasons), REASON_REFRESH_MS, signal);
}

/** Why the service cannot be asked, if it cannot. */
function silence() {
  const isLate = Date.now() - (gauges.answeredAt ?? began) > 1000 * SILENCE;
  return gauges.failure?.message ?? (isLate ? "the service does not answer" : null);
}

/** The banner's words, if there is cause for it. */
function trouble() {
  const why = silence() ?? (gauges.answer && doubt(gauges.answer));
  if (why) return `Not live: ${why}. ${lastUpdate ? `The last update was at ${clock(lastUpdate)}.` : "What is shown may be old."}`;
  const oldest = Math.min(...sections.map((it) => it.time ?? Infinity));
  return Date.now() / 1000 - oldest > LATE ? `Not all live: some tables are from ${clock(oldest)}, and wait for the allocator.` : null;
}

function showFreshness() {
  if (visit.signal.aborted) return;
  const words = trouble();
  patch(byId("trouble"), words ? [el("p", words)] : []);
  const state = silence() ? "no answer" : gauges.answer && standing(gauges.answer);
  const parts = [state, lastUpdate && `updated ${clock(lastUpdate)}`];
  patch(byId("standing"), [new Text(parts.filter(Boolean).join(" · "))]);
  main.classList.toggle("old", Boolean(silence() ?? (gauges.answer && doubt(gauges.answer))));
  for (const section of sections) section.showAge();
}

session.addEventListener("refused", ({ detail }) => {
  if (visit.signal.aborted) return;
  visit.abort();
  for (const place of [main, byId("trouble"), byId("standing")]) place.replaceChildren();
  byId("refusal").textContent = detail;
  byId("sign-in").hidden = false;
  byId("sign-in").token.focus();
});
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn(event.target.token.value);
  event.target.reset();
  event.target.hidden = true;
  begin();
};
byId("search").onsubmit = (event) => {
  event.preventDefault();
  const search = event.target.search.value.trim();
  location.hash = search && new URLSearchParams({ search });
};
addEventListener("hashchange", () => visit.signal.aborted || open());
// A tab that comes back into view has old figures, and must say so before they are read.
document.addEventListener("visibilitychange", showFreshness);
setInterval(() => whenStill(showFreshness), 500);
begin();
