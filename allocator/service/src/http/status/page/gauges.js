// The sections that come from the gauges, and so go on while the allocator is stuck.

import { bar, button, el, link, meters, table } from "./dom.js";
import { amount, bytes, count, percent, span } from "./format.js";

/** How many children of one role are shown at first, and how many more at each click. */
const STEP = 20;
/** A tree of up to so many roles begins unfolded. */
const SMALL_TREE = 30;

/** How many children the reader has chosen to see, by role. */
const unfolded = new Map();

const parentOf = (role) => role.slice(0, Math.max(0, role.lastIndexOf("/")));
/** Of the cluster. The gauge is divided by the role's weight. */
const shareOf = ({ share, weight }) => share * weight;

export function cluster({ cluster, roles, warnings, more_warnings }) {
  const waiting = roles.reduce((sum, it) => sum + (parentOf(it.role) ? 0 : it.waiting), 0);
  const counts = {
    agents: count(cluster.agents),
    frameworks: count(cluster.frameworks),
    tasks: count(cluster.tasks),
    "waiting requests": count(waiting),
    holds: count(cluster.holds),
    offers: count(cluster.offers),
    "live filters": count(cluster.filters),
    heap: cluster.heap == null ? "not measured" : bytes(cluster.heap),
    "calls in the queue": count(cluster.waiting_calls),
  };
  return [
    cluster.agents ? meters(cluster.resources, "div.meters.large") : el("p.quiet", "No agent has been added."),
    el("div.counts", Object.entries(counts).map(([name, value]) => el("div", el("b", value), el("small", name)))),
    ...warnings.map((it) => el("p.reason", it.message)),
    ...(more_warnings ? [el("p.quiet", `and ${count(more_warnings)} more`)] : []),
  ];
}

/** The tree below `root`, or all of it. Those with the largest share come first. */
export function roleTree(gauges, root, redraw) {
  const children = Map.groupBy(gauges.roles, (it) => parentOf(it.role));
  const rows = [];
  const unfold = (role, to) => () => {
    unfolded.set(role, to);
    redraw();
  };
  const shownBelow = (role) =>
    unfolded.get(role) ?? (gauges.roles.length <= SMALL_TREE || role === (root ?? "") ? STEP : 0);
  const addChildren = (role, depth) => {
    const below = (children.get(role) ?? []).toSorted((a, b) => shareOf(b) - shareOf(a) || b.waiting - a.waiting);
    const shown = shownBelow(role);
    for (const child of below.slice(0, shown)) add(child, depth);
    if (shown > 0 && below.length > shown) {
      const more = button("more", `${count(below.length - shown)} more`, unfold(role, 5 * shown));
      rows.push({ name: indented(depth, el("span.fold"), more) });
    }
  };
  const add = (gauge, depth) => {
    const { role } = gauge;
    const isOpen = shownBelow(role) > 0;
    const fold = children.has(role) ? button("fold", isOpen ? "▾" : "▸", unfold(role, isOpen ? 0 : STEP)) : el("span.fold");
    if (children.has(role)) Object.assign(fold, { ariaExpanded: String(isOpen), ariaLabel: `Roles in ${role}` });
    rows.push({ gauge, name: indented(depth, fold, link(depth ? role.split("/").at(-1) : role, { role })) });
    addChildren(role, depth + 1);
  };
  if (root == null) addChildren("", 0);
  else for (const gauge of gauges.roles) if (gauge.role === root) add(gauge, 0);
  return roleTable(gauges.cluster, rows, root == null ? "No role is in use." : "Nothing uses this role.");
}

export function foundRoles(gauges, search) {
  const found = gauges.roles.filter((it) => it.role.includes(search)).slice(0, STEP);
  const rows = found.map((gauge) => ({ gauge, name: link(gauge.role, { role: gauge.role }) }));
  return roleTable(gauges.cluster, rows, "None.");
}

function indented(depth, ...children) {
  const branch = el("div.branch", ...children);
  branch.style.paddingLeft = `${depth * 16}px`;
  return branch;
}

function roleTable(cluster, rows, none) {
  const totals = new Map(cluster.resources.map((it) => [it.name, it.total]));
  const amounts = (gauge, field) =>
    gauge.resources.filter((it) => it[field] > 0).map((it) => `${it.name} ${amount(it.name, it[field])}`).join(", ");
  const ofGauge = (make) => (row) => row.gauge && make(row.gauge);
  return table(
    {
      Role: (row) => row.name,
      Share: ofGauge((it) => [percent(shareOf(it)), it.weight !== 1 && el("small", `weight ${it.weight}`)]),
      "Use and quota": ofGauge((it) => el("div.meters", it.resources.map((use) => quotaMeter(use, totals.get(use.name))))),
      "Past use": ofGauge((it) => amounts(it, "past_use") && el("small", amounts(it, "past_use"))),
      Queue: ofGauge((it) => it.waiting > 0 && [
        `${count(it.waiting)} waiting`,
        it.waiting_since != null && `, for up to ${span(cluster.now - it.waiting_since)}`,
        el("small", amounts(it, "waiting")),
      ]),
    },
    rows,
    none,
  );
}

/** Where there is quota, the bar is scaled to it. Elsewhere it spans the cluster. */
function quotaMeter({ name, held, consumed, guarantee, limit }, total) {
  const hasQuota = guarantee != null || limit != null;
  const used = hasQuota ? consumed : held;
  return (hasQuota || used > 0) && el(
    "div.meter",
    el("b", name),
    ` ${amount(name, used)}`,
    bar(used, hasQuota ? 1.1 * Math.max(used, guarantee, limit) : total, { guarantee, limit }),
    guarantee != null && el("small.guarantee", `guarantee ${amount(name, guarantee)}`),
    limit != null && el("small.limit", `limit ${amount(name, limit)}`),
  );
}
