// Which sections each address shows.
//
// A section has an `id`, a `title`, and a `query` to its `route`, which is "view" unless it says so.
// It either has a `draw` of its own, or is a table, whose `columns` are made from the answer.
// One that `isOptional` is hidden while it has no rows.

import { agent, agents, devices, grouping, groups, maintenance } from "./agents.js";
import { cluster, members } from "./cluster.js";
import { joined, link } from "./dom.js";
import { roles } from "./roles.js";
import { bookings, filters, offers, requests, tasks } from "./work.js";

export const TABS = { Overview: {}, Agents: { show: "agents" }, Tasks: { show: "tasks" } };

export function screenFor({ show, role, agent: name, search, by, value, without }) {
  const narrowed = (scope, ...sections) => sections.map((section) => section(scope));
  if (role != null) {
    return { heading: ["Role ", path(role)], sections: narrowed({ role }, roles, requests, bookings, tasks, offers, filters) };
  }
  if (name != null) {
    const work = narrowed({ agent: name }, maintenance, tasks, bookings, offers, filters);
    return { heading: `Agent ${name}`, sections: [agent(name), devices(name), ...work] };
  }
  if (search != null) {
    return { heading: `Search for “${search}”`, sections: narrowed({ search }, roles, requests, tasks, agents) };
  }
  if (without != null) return { heading: ["Agents without ", link(without, { by: without })], sections: [agents({ by: without })] };
  if (by != null && value != null) return { heading: ["Agents with ", link(by, { by }), `:${value}`], sections: [agents({ by, value })] };
  if (by != null) return { tab: "Agents", heading: `Agents by ${by}`, sections: [grouping(by), groups(by)] };
  if (show === "agents") return { tab: "Agents", heading: "Agents", sections: [grouping(), agents({})] };
  if (show === "tasks") return { tab: "Tasks", heading: "Tasks", sections: narrowed({}, tasks, offers, filters) };
  return { tab: "Overview", heading: "Overview", sections: [cluster, members, ...narrowed({}, roles, requests, bookings, maintenance)] };
}

/** A role's name, in which each ancestor is a link. */
function path(role) {
  const names = role.split("/");
  const step = (name, place) => (place + 1 < names.length ? link(name, { role: names.slice(0, place + 1).join("/") }) : name);
  return joined(names.map(step), "/");
}
