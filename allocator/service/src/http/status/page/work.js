// What roles ask for and have: requests, bookings, tasks, offers and filters.

import { agentLink, el, joined, moment, roleLink, tag } from "./dom.js";
import { clock, count, fromNow, resources, span } from "./format.js";
import { timeline } from "./timeline.js";

/** A reason that is older than this, in seconds, says how old it is. */
const OLD_REASON = 15;

const owner = { title: "Role", sort: "role", width: 3.3, cell: (row) => [roleLink(row.role), el("small", row.framework)] };
const onAgent = { title: "Agent", sort: "agent", width: 3, cell: (row) => agentLink(row.agent) };
const wanted = { title: "Wants", sort: "-wants", width: 4.5, cell: wants };
const offered = { title: "Resources", width: 5, cell: (row) => resources(row.resources) };

const requestKey = ({ framework, role, request }) => ({ framework, role, request });
const waits = (row) => row.count > row.on_offer;

export const requests = (scope) => ({
  id: "requests",
  title: "Requests",
  query: { show: "requests", ...scope },
  sort: scope.search == null ? "-waited" : "name",
  none: scope.search == null ? "Nothing is waiting." : "None.",
  key: requestKey,
  reasons: (page) => page.rows.filter(waits).map(requestKey),
  columns: ({ now }, reasonFor) => [
    { title: "Request", sort: "name", width: 3, cell: (row) => [el("span", row.request), row.priority !== 0 && el("small", `priority ${row.priority}`)] },
    owner,
    wanted,
    { title: "Waited", sort: "-waited", width: 2.3, cell: (row) => row.waiting_since != null && since(row.waiting_since, now) },
    { title: "Reason", width: 5.5, cell: (row) => (waits(row) ? reason(row, reasonFor(requestKey(row)), now) : tag("good", "on offer")) },
    { title: "Expected start", width: 2.7, cell: (row) => waits(row) && expectedStart(row, reasonFor(requestKey(row))?.answer, now) },
  ],
});

export const bookings = (scope) => ({
  id: "bookings",
  title: "Bookings",
  query: { show: "bookings", ...scope },
  sort: "start",
  none: "No request holds anything.",
  key: requestKey,
  columns: ({ rows, now }) => [
    { title: "Request", sort: "name", width: 3, cell: (row) => [el("span", row.request), held(row, now)] },
    owner,
    wanted,
    { title: "Agents", width: 3, cell: bookedAgents },
    { title: "Start", sort: "start", width: 2.8, cell: (row) => (row.expected_start == null ? "not known yet" : due(row.expected_start, now)) },
    timeline(rows, now, (row) => ({ start: row.expected_start, end: row.duration == null ? null : Math.max(row.expected_start, now) + row.duration }), "booking"),
  ],
});

export const tasks = (scope) => ({
  id: "tasks",
  title: "Tasks",
  query: { show: "tasks", ...scope },
  sort: "name",
  key: (row) => row.task,
  columns: ({ now }) => [
    { title: "Task", sort: "name", width: 5, cell: taskName },
    owner,
    onAgent,
    { ...offered, cell: (row) => [resources(row.resources), Object.entries(row.devices).map(([name, ids]) => el("small", `on ${name} ${ids.join(", ")}`))] },
    { title: "Running for", sort: "-running", width: 2.5, cell: (row) => since(row.started, now) },
    { title: "Expected end", sort: "end", width: 2.5, cell: (row) => row.end != null && moment(row.end, now) },
  ],
});

export const offers = (scope) => ({
  id: "offers",
  title: "Offers",
  query: { show: "offers", ...scope },
  sort: "agent",
  key: (row) => row.offer,
  columns: () => [onAgent, owner, offered],
});

export const filters = (scope) => ({
  id: "filters",
  title: "Filters",
  query: { show: "filters", ...scope },
  sort: "agent",
  key: (row) => [row.agent, row.framework, row.role, row.resources],
  columns: ({ now }) => [onAgent, owner, offered, { title: "Ends", sort: "end", width: 2, cell: (row) => moment(row.end, now) }],
});

const since = (time, now) => [span(now - time), el("small", `since ${clock(time, now)}`)];
const due = (time, now) => (time > now ? moment(time, now) : ["due now", el("small", clock(time, now))]);

function taskName({ task, request, ending }) {
  return [el("span", task), request != null && el("small", `for ${request}`), ending && el("div", tag("warn", "ending"))];
}

function wants(row) {
  const part = (it) => el(
    "div",
    it.part != null && el("b", `${it.part}: `),
    `${count(it.count)} × ${resources(it.resources)}`,
    it.min_count != null && el("small", `at least ${count(it.min_count)} to start`),
  );
  const otherShapes = [...new Set(row.alternatives)].slice(1);
  const isElastic = row.parts.some((it) => it.min_count != null);
  const notes = [row.gang && (isElastic ? "elastic gang" : "all at once"), row.duration != null && `for ${span(row.duration)}`].filter(Boolean);
  return [row.parts.map(part), otherShapes.map((it) => el("small", `or ${resources(it)}`)), notes.length > 0 && el("small", notes.join(", "))];
}

function reason(row, feed, now) {
  if (!feed?.answer) return el("span.quiet", "…");
  const { reason, message, now: then } = feed.answer;
  // The rows are a moment older than their reasons.
  if (reason === "no_requests") return el("span.quiet", "no longer waiting");
  return [
    el("span.reason", reason.replaceAll("_", " ")),
    feed.age > OLD_REASON && el("span.quiet", ` as of ${clock(then, now)}`),
    el("small", inWords(message)),
    row.on_offer > 0 && el("small", `${count(row.on_offer)} of ${count(row.count)} are on offer`),
  ];
}

/** The allocator's sentence counts in seconds, and ends with the start, which has its own column. */
function inWords(message) {
  return message
    .replace(/; it (has booked a start|is expected to start) in [\d.]+ s( at the earliest)?$/, "")
    .replace(/(" is due in |; the filter ends in )([\d.]+) s/, (_, words, seconds) => words + span(Number(seconds)));
}

function expectedStart(row, explained, now) {
  if (row.expected_start != null) return [due(row.expected_start, now), el("small", "booked")];
  if (explained?.expected_start != null) {
    return [due(explained.expected_start, now), el("small", explained.message.endsWith(" at the earliest") ? "at the earliest" : "estimated")];
  }
  return row.not_before > now && [moment(row.not_before, now), el("small", "at the earliest")];
}

function held({ holding_since, pinned }, now) {
  return [
    el("small", holding_since > now ? "booked ahead" : `booked ${fromNow(holding_since, now)}`),
    pinned && tag("warn", "preempting"),
  ];
}

function bookedAgents({ agents, agent_count }) {
  return [joined(agents.map(agentLink), ", "), agent_count > agents.length && ` and ${count(agent_count - agents.length)} more`];
}
