// Lays the page out for the address after "#", and keeps it up to date.
//
// Gauges, views and their details are each fetched in a loop of their own. So one that waits for
// the allocator does not hold up the others.

import { el, show } from "./dom.js";
import * as gauges from "./gauges.js";
import * as views from "./views.js";

const REFRESH_MS = 2000;
const TOKEN = "offerwheel-token";

const byId = (id) => document.getElementById(id);
const queryOf = (query) => String(new URLSearchParams(query));

/** The last gauges, and what is wrong with each loop. */
let latest = null;
const troubles = new Map();

/** What is on the page now. Its loops end when it is aborted. */
let page = null;

function sections({ role, agent, search, by, value }) {
  const roles = (draw) => ({ title: "Roles", fromGauges: draw });
  if (role != null) {
    const tree = roles((it) => gauges.roleTree(it, role, redraw));
    const parts = [views.requests, views.holds, views.tasks, views.filters];
    return [`Role ${role}`, tree, ...parts.map((part) => part({ role }))];
  }
  if (agent != null) {
    const parts = [views.tasks, views.holds, views.offers, views.filters];
    return [`Agent ${agent}`, views.agent(agent), ...parts.map((part) => part({ agent }))];
  }
  if (search != null) {
    const parts = [views.requests, views.tasks, views.agents];
    return [`Names with “${search}”`, roles((it) => gauges.foundRoles(it, search)), ...parts.map((part) => part({ search }))];
  }
  if (by != null && value != null) return [`Agents with ${by}: ${value}`, views.agents({ by, value })];
  return [
    null,
    { title: "Cluster", fromGauges: gauges.cluster },
    roles((it) => gauges.roleTree(it, null, redraw)),
    views.requests({}),
    views.holds({}),
    views.agents(by == null ? {} : { by }),
  ];
}

function open() {
  const before = page;
  before?.stop.abort();
  const address = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const [heading, ...parts] = sections(address);
  // Answers stay while only the grouping changes, so that the page keeps its place.
  const isSame = before?.heading === heading;
  page = { heading, parts, stop: new AbortController(), answers: isSame ? before.answers : new Map() };
  for (const part of parts) part.place = el("div", el("p.quiet", "…"));
  const main = [heading && el("h1", heading), ...parts.map((it) => el("section", el("h2", it.title), it.place))];
  document.querySelector("main").replaceChildren(...main.filter(Boolean));
  document.title = heading ? `${heading} · offerwheel` : "offerwheel";
  byId("search").search.value = address.search ?? "";
  if (!isSame) scrollTo(0, 0);
  draw();

  const { answers, stop } = page;
  const read = async (query) => {
    answers.set(queryOf(query), await get(`status/view?${queryOf(query)}`, stop.signal));
    draw();
  };
  const queries = parts.filter((it) => it.query).map((it) => it.query);
  const details = () => parts.flatMap((it) => {
    const answer = it.details && answers.get(queryOf(it.query));
    return answer?.list ? it.details(answer) : [];
  });
  const isNew = (query) => !answers.has(queryOf(query));
  repeat("gauges", stop.signal, async () => {
    latest = await get("status/gauges", stop.signal);
    draw();
  });
  repeat("views", stop.signal, async () => {
    for (const query of queries.toSorted((a, b) => isNew(b) - isNew(a))) await read(query);
    const wanted = new Set([...queries, ...details()].map(queryOf));
    for (const key of answers.keys()) if (!wanted.has(key)) answers.delete(key);
  });
  // New rows get their details at once, and the others in turn.
  let stale = [];
  repeat("details", stop.signal, async () => {
    if (stale.length === 0) stale = details();
    const query = details().find(isNew);
    if (query ?? stale.length > 0) await read(query ?? stale.shift());
    return details().some(isNew) ? 0 : 250;
  });
}

function draw() {
  if (!latest?.cluster) return;
  const { now, health } = latest.cluster;
  const answer = (query) => page.answers.get(queryOf(query));
  for (const part of page.parts) {
    const answered = part.query && answer(part.query);
    if (part.fromGauges && part.drawn !== latest) show(part.place, part.fromGauges(latest));
    else if (answered?.error) show(part.place, el("p.quiet", answered.error.message));
    else if (answered) show(part.place, part.draw(answered, now, answer));
    part.drawn = latest;
  }
  const follows = health.role === "follower" ? ` of node ${health.leader}` : "";
  byId("member").textContent = health.error?.message ?? (health.durable ? `node ${health.node}, ${health.role}${follows}` : "state in memory");
}

function redraw() {
  for (const part of page.parts) part.drawn = null;
  draw();
}

/** Runs `step` again and again, while the page is seen. It may say how long to wait. */
async function repeat(name, signal, step) {
  while (!signal.aborted) {
    let pause = REFRESH_MS;
    try {
      if (!document.hidden) pause = (await step()) ?? pause;
      troubles.delete(name);
    } catch (error) {
      if (!signal.aborted) troubles.set(name, error.message);
    }
    const [trouble] = troubles.values();
    Object.assign(byId("trouble"), { hidden: !trouble, textContent: trouble ?? "" });
    await new Promise((wake) => setTimeout(wake, pause));
  }
}

/** A refusal of this one question is an answer. One of the whole service is thrown. */
async function get(path, signal) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { headers, signal }).catch(() => {
    throw new Error("The service does not answer. This is what it last showed.");
  });
  if (response.status === 401) {
    askForToken(token ? "That is not the service’s token." : "");
    signal.throwIfAborted();
  }
  const answer = await response.json();
  if (response.status >= 500 || response.status === 403) throw new Error(`Some of this is out of date: ${answer.error.message}.`);
  return answer;
}

function askForToken(trouble) {
  page.stop.abort();
  sessionStorage.removeItem(TOKEN);
  troubles.clear();
  if (trouble) troubles.set("gauges", trouble);
  document.querySelector("main").replaceChildren();
  byId("sign-in").hidden = false;
  byId("sign-in").token.focus();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  // A header can carry nothing else, and so neither can a token.
  sessionStorage.setItem(TOKEN, event.target.token.value.trim().replace(/[^!-~]/g, "?"));
  event.target.reset();
  event.target.hidden = true;
  open();
};
byId("search").onsubmit = (event) => {
  event.preventDefault();
  const search = event.target.search.value.trim();
  location.hash = search && queryOf({ search });
};
addEventListener("hashchange", open);
open();
