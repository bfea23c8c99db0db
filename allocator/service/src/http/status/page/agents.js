// Agents: one by one and in groups, their devices, and their maintenance.

import { agentLink, el, joined, keyed, link, meter, moment, roleLink, scaled, set, tag } from "./dom.js";
import { clock, count, fromNow, plural, resources } from "./format.js";
import { timeline } from "./timeline.js";

const use = { title: "Use", sort: "-use", width: 7, cell: (row) => el("div.meters", row.resources.map(meter)) };

export const agents = (scope) => ({
  id: "agents",
  title: "Agents",
  query: { show: "agents", ...scope },
  sort: "name",
  key: (row) => row.agent,
  columns: ({ now }) => [
    { title: "Agent", sort: "name", width: 3, cell: (row) => agentLink(row.agent) },
    { title: "State", sort: "-state", width: 3.2, cell: (row) => state(row, now) },
    { title: "Attributes", width: 2.7, cell: (row) => attributes(row) },
    use,
    { title: "Gpus", sort: "-gpus", width: 3.5, cell: (row) => row.devices.map(deviceSummary) },
  ],
});

export const groups = (by) => ({
  id: "groups",
  title: "Groups",
  query: { show: "groups", by },
  sort: "name",
  key: (row) => row.value,
  columns: () => [
    { title: "Group", sort: "name", width: 3, cell: ({ value }) => (value == null ? link(`no ${by}`, { without: by }) : link(value || "(empty)", { by, value })) },
    { title: "Agents", sort: "-agents", width: 1.5, cell: (row) => count(row.agents) },
    { title: "State", sort: "-state", width: 4, cell: groupState },
    use,
  ],
});

/** It shows no figures, so it is read only once. */
export const grouping = (by) => ({
  id: "grouping",
  title: "Group by",
  query: { show: "attributes" },
  isSteady: true,
  draw({ attributes }) {
    const choice = (text, place) => set(link(text, place), { ariaCurrent: place.by === by ? "true" : null });
    return el("div.choices", choice("nothing", { show: "agents" }), attributes.map((name) => choice(name, { by: name })));
  },
});

export const agent = (name) => ({
  id: "agent",
  title: "Agent",
  query: { show: "agents", agent: name },
  draw({ rows: [row], now }) {
    if (!row) return el("p.quiet", "No agent has this name.");
    const facts = {
      State: state(row, now),
      Has: resources(row.total),
      Free: resources(row.free) || "nothing",
      Attributes: attributes(row),
    };
    return [
      el("div.meters.large", row.resources.map(meter)),
      el("dl.facts", Object.entries(facts).map(([name, value]) => el("div", el("dt", name), el("dd", value)))),
    ];
  },
});

export const devices = (agent) => ({
  id: "devices",
  title: "Devices",
  query: { show: "devices", agent },
  isOptional: true,
  sort: "name",
  key: (row) => [row.name, row.id],
  columns: () => [
    { title: "Device", sort: "name", width: 2.5, cell: (row) => `${row.name} ${row.id}` },
    { title: "Free", sort: "-free", width: 2, cell: (row) => [deviceBox(row), " ", row.down ? tag("bad", "down") : freeOf(row)] },
    { title: "Used by", width: 10, cell: users },
    { title: "Attributes", width: 3, cell: (row) => row.attributes.length > 0 && row.attributes.map((it) => it.join(":")).join(", ") },
  ],
});

export const maintenance = (scope) => ({
  id: "maintenance",
  title: "Maintenance",
  query: { show: "maintenance", ...scope },
  isOptional: true,
  sort: "start",
  key: (row) => row.agent,
  columns: ({ rows, now }) => [
    { title: "Agent", sort: "name", width: 3, cell: (row) => agentLink(row.agent) },
    { title: "State", width: 3, cell: (row) => tag(...phase(row, now)) },
    { title: "Tasks on it", width: 3.5, cell: (row) => count(row.tasks) },
    { title: "Start", sort: "start", width: 3, cell: (row) => moment(row.start, now) },
    { title: "End", sort: "end", width: 3, cell: (row) => (row.end == null ? "not set" : moment(row.end, now)) },
    timeline(rows, now, (row) => row, "window"),
  ],
});

/** The tone and the name of where a window stands. */
function phase({ start, end }, now) {
  if (now < start) return ["warn", "ahead"];
  return end == null || now < end ? ["bad", "under way"] : ["plain", "over"];
}

function state({ active, maintenance, taints }, now) {
  const marks = [
    !active && tag("bad", "inactive"),
    maintenance && windowMark(maintenance, now),
    ...taints.map((it) => tag("warn", `taint ${it}`)),
  ].filter(Boolean);
  return marks.length > 0 ? el("div.tags", marks) : el("span.quiet", "active");
}

function windowMark(window, now) {
  const [tone, name] = phase(window, now);
  const until = window.end == null ? "" : ` until ${clock(window.end, now)}`;
  const words = { ahead: `maintenance ${fromNow(window.start, now)}`, "under way": `in maintenance${until}`, over: "maintenance over" };
  return tag(tone, words[name]);
}

function groupState({ inactive, maintenance, tainted }) {
  const marks = [["bad", inactive, "inactive"], ["warn", maintenance, "with maintenance"], ["warn", tainted, "tainted"]];
  const shown = marks.filter(([, agents]) => agents > 0).map(([tone, agents, what]) => tag(tone, `${count(agents)} ${what}`));
  return shown.length > 0 ? el("div.tags", shown) : el("span.quiet", "active");
}

function attributes({ attributes, region }) {
  const links = attributes.map(([by, value]) => link(`${by}:${value}`, { by, value }));
  return [links.length > 0 && el("div.links", links), region != null && el("small", `region ${region}`)];
}

const freeOf = ({ free, size }) => (size === 1 && (free === 0 || free === 1) ? (free ? "all" : "none") : `${count(free)} of ${count(size)}`);

/** It is filled as far as the device is taken. */
function deviceBox({ name, id, size, free, down }) {
  const box = el(down ? "span.device.down" : "span.device", down ? "×" : scaled(el("span.fill"), "height", size - free, size));
  return keyed(id, set(box, { title: `${name} ${id}: ${down ? "down" : `${count(free)} free`}`, ariaHidden: "true" }));
}

function deviceSummary({ name, devices, roles }) {
  const free = devices.reduce((sum, it) => sum + it.free, 0);
  const down = devices.filter((it) => it.down).length;
  return keyed(name, el(
    "div",
    el("div.devices", devices.map(deviceBox), el("span", `${count(free)}${name === "gpus" ? "" : ` ${name}`} free`, down > 0 && `, ${down} down`)),
    roles.length > 0 && el("small", joined(roles.map(([role, amount]) => keyed(role, el("span", roleLink(role), `\u00a0${count(amount)}`))), ", ")),
  ));
}

function users({ tasks, task_count, size, free, down }) {
  const onOffer = tasks.reduce((rest, it) => rest - it.amount, size - free);
  const user = ({ task, request, role, amount }) => keyed(task, el(
    "div",
    el("span", task),
    request != null && ` for ${request}`,
    " in ",
    roleLink(role),
    amount < size && ` has ${count(amount)}`,
  ));
  if (task_count > tasks.length) return [tasks.map(user), el("small", `and ${plural(task_count - tasks.length, "more task")}`)];
  return [tasks.map(user), !down && onOffer > 0.0005 && el("span.quiet", `${count(onOffer)} on offer`)];
}
