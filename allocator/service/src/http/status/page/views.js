// The sections that read the state. Each has the query that it needs, and draws the answer.

import { agentLink, el, link, meters, roleLink, shownOf, table } from "./dom.js";
import { count, due, resources, span } from "./format.js";

const NARROW = "Search, or open a role, to see others.";

const moreThanShown = (page) => page.next != null && el("p.quiet", "There are more: /v1/state has them all.");
const list = (what, scope) => ({ show: "list", what, ...scope });
const owner = (row) => [roleLink(row.role), el("small", row.framework)];
const byName = (devices, describe) =>
  Object.entries(devices ?? {}).map(([name, each]) => el("small", `${name} ${each.map(describe).join(", ")}`));

export function requests(scope) {
  const reasonOf = ({ framework, role, request }) => ({ show: "reason", framework, role, request });
  return {
    title: "Waiting requests",
    query: { show: "requests", ...scope },
    details: (page) => page.list.map(reasonOf),
    draw: (page, now, detail) => [
      table(
        {
          Request: (row) => [row.request, row.priority !== 0 && el("small", `priority ${row.priority}`)],
          Role: owner,
          Wants: (row) => [
            row.wants.map(([tasks, each]) => el("div", `${count(tasks)} × ${resources(each)}`)).at(0),
            row.wants.length > 1 && el("small", `and ${row.wants.length - 1} more parts`),
            row.gang && el("small", "all at once"),
          ],
          Waited: (row) => row.waiting_since != null && span(now - row.waiting_since),
          Reason: (row) => reason(detail(reasonOf(row))?.explain),
          "Expected start": (row) => row.expected_start != null && due(row.expected_start, now),
        },
        page.list,
        "Nothing is waiting.",
      ),
      shownOf(page.list.length, page.total, `These have waited longest. ${NARROW}`),
    ],
  };
}

function reason(explained) {
  if (!explained) return el("span.quiet", "…");
  // The rows are a moment older than their reasons.
  if (explained.reason === "no_requests") return el("span.quiet", "no longer waiting");
  return [el("span.reason", explained.reason?.replaceAll("_", " ")), el("small", explained.message)];
}

export function holds(scope) {
  const agents = ({ agents }) => [
    agents.slice(0, 8).flatMap((agent) => [agentLink(agent), " "]),
    agents.length > 8 && `and ${count(agents.length - 8)} more`,
  ].flat();
  return {
    title: "Holds",
    query: list("holds", scope),
    draw: (page, now) => [
      table(
        {
          Request: (row) => [row.request, row.pinned && el("small", "pinned by reclaim")],
          Role: owner,
          "Held for": (row) => (row.holding_since > now ? "booked ahead" : span(now - row.holding_since)),
          Agents: agents,
          "Expected start": (row) => row.expected_start != null && due(row.expected_start, now),
        },
        page.list,
        "No request holds anything.",
      ),
      moreThanShown(page),
    ],
  };
}

/** On one agent they are listed. Elsewhere they are searched for. */
export function tasks(scope) {
  const ends = (row, now) => row.duration != null && el("small", `ends ${due(row.started + row.duration, now)}`);
  return {
    title: "Tasks",
    query: scope.agent == null ? { show: "tasks", ...scope } : list("tasks", scope),
    draw: (page, now) => [
      table(
        {
          Task: (row) => [row.task, row.ending && el("small", "ending")],
          Role: owner,
          Agent: (row) => agentLink(row.agent),
          Resources: (row) => [resources(row.resources), ...byName(row.devices, (id) => id)],
          "Running for": (row) => [span(now - row.started), ends(row, now)],
        },
        page.list,
        "None.",
      ),
      shownOf(page.list.length, page.total, NARROW),
      moreThanShown(page),
    ],
  };
}

export const offers = (scope) => offered("Offers", list("offers", scope), () => ({}));

export const filters = (scope) =>
  offered("Filters", list("filters", scope), (now) => ({ Ends: (row) => due(row.until, now) }));

function offered(title, query, moreColumns) {
  const columns = { Role: owner, Agent: (row) => agentLink(row.agent), Resources: (row) => resources(row.resources) };
  const draw = (page, now) => [table({ ...columns, ...moreColumns(now) }, page.list, "None."), moreThanShown(page)];
  return { title, query, draw };
}

/** One by one, or summed `by` an attribute, or those with one `value` of it. */
export function agents(scope) {
  const { by, value, search } = scope;
  const inactive = (row) => row.inactive > 0 && el("small", row.agents > 1 ? `${count(row.inactive)} inactive` : "inactive");
  const use = (row) => meters(row.resources);
  const each = (page) => [
    table(
      { Agent: (row) => [agentLink(row.agent), inactive(row)], Attributes: (row) => resources(row.attributes), "In use": use },
      page.list,
      "None.",
    ),
    shownOf(page.list.length, page.total, "Group them, or search, to see others."),
  ];
  const group = (row) => (row.value == null ? el("span.quiet", "without it") : link(row.value, { by, value: row.value }));
  const groups = (page) => [
    table({ Group: group, Agents: (row) => [count(row.agents), inactive(row)], "In use": use }, page.groups, "None."),
    shownOf(page.groups.length, page.group_count, ""),
  ];
  const choices = (page) => page.attributes.length > 0 && el(
    "p",
    "Group by: ",
    by == null ? el("b", "nothing") : link("nothing", {}),
    page.attributes.flatMap((name) => [" · ", name === by ? el("b", name) : link(name, { by: name })]),
  );
  const isWhole = value == null && search == null;
  return {
    title: "Agents",
    query: { show: "agents", ...scope },
    draw: (page) => [isWhole && choices(page), ...(isWhole && by != null ? groups(page) : each(page))],
  };
}

export function agent(name) {
  const maintenance = ({ maintenance }, now) => maintenance != null && el("small", `maintenance ${due(maintenance.start, now)}`);
  const device = ({ id, down, free }) => `${id}: ${down ? "down" : `${free} free`}`;
  return {
    title: "Agent",
    query: list("agents", { agent: name }),
    draw: (page, now) =>
      table(
        {
          State: (row) => [row.active ? "active" : "inactive", maintenance(row, now)],
          Has: (row) => resources(row.resources),
          Free: (row) => [resources(row.free) || "nothing", ...byName(row.devices, device)],
          Attributes: (row) => [resources(row.attributes), row.region != null && el("small", `region ${row.region}`)],
          Taints: (row) => row.taints?.join(", "),
        },
        page.list,
        "None.",
      ),
  };
}
