// The cluster as a whole and the service's members. Both come from the gauges.

import { el, meter, tag } from "./dom.js";
import { bytes, count, span } from "./format.js";

/** A member with more of its log to play than this is showing the past. */
const MAX_UNAPPLIED = 1000;

/** The states of a member that answers. */
const TONES = { ok: "good", behind: "warn" };

export const cluster = {
  id: "cluster",
  title: "Cluster",
  route: "gauges",
  draw(it) {
    const counts = {
      agents: count(it.agents),
      frameworks: count(it.frameworks),
      tasks: count(it.tasks),
      "waiting requests": count(it.waiting_requests),
      bookings: count(it.holds),
      offers: count(it.offers),
      filters: count(it.filters),
      heap: it.heap == null ? "not measured" : bytes(it.heap),
      "calls in the queue": count(it.waiting_calls),
    };
    return [
      it.agents > 0 ? el("div.meters.large", it.resources.filter(({ total }) => total > 0).map(meter)) : el("p.quiet", "No agent has been added."),
      el("dl.counts", Object.entries(counts).map(([name, value]) => el("div", el("dt", name), el("dd", value)))),
      it.warnings.map(({ message }) => el("p.reason", message)),
      it.more_warnings > 0 && el("p.quiet", `and ${count(it.more_warnings)} more`),
    ];
  },
};

export const members = {
  id: "members",
  title: "Members",
  route: "gauges",
  isOptional: true,
  sort: "node",
  key: (row) => row.node,
  /** A group is small, and comes whole. */
  page({ group }, { sort, descending }) {
    const others = (group?.others ?? []).map((it) => ({ ...it, isOutside: true }));
    const all = [...(group?.members ?? []), ...others];
    const order = (a, b) => String(a[sort]).localeCompare(String(b[sort]), "en", { numeric: true });
    const rows = all.length > 1 ? all.toSorted((a, b) => (descending ? order(b, a) : order(a, b))) : [];
    return { rows, total: rows.length, page: 1, page_size: Infinity };
  },
  columns: ({ health }) => [
    { title: "Member", sort: "node", width: 2, cell: (row) => [`node ${row.node}`, row.node === health.node && el("small", "serves this page")] },
    { title: "Address", sort: "address", width: 3, cell: (row) => row.address },
    { title: "Role", width: 2, cell: (row) => roleOf(row, health) },
    { title: "Health", sort: "-state", width: 5, cell: (row) => [tag(TONES[row.state] ?? "bad", row.state), row.problem && el("small", row.problem)] },
    { title: "Last heard", width: 2, cell: (row) => (row.last_heard == null ? "not yet" : `${span(row.last_heard)} ago`) },
    { title: "Entries behind", width: 2, cell: (row) => row.lag != null && row.state in TONES && count(row.lag) },
  ],
};

function roleOf(member, health) {
  if (member.isOutside) return "not in the group";
  if (member.node === health.leader) return "leader";
  return member.votes ? "voter" : "joining";
}

/** What the service that answers is, in a few words. */
export function standing({ health }) {
  if (health.error) return "takes no calls";
  if (!health.durable) return "state in memory";
  const role = { leader: "leader", follower: `follower of node ${health.leader}` }[health.role];
  return `node ${health.node}, ${role ?? "no leader"}`;
}

/** Why its state may not be the cluster's, if there is a reason. */
export function doubt({ health, group }) {
  if (health.error) return health.error.message;
  if (!health.durable) return null;
  const voters = group?.members.filter((it) => it.votes) ?? [];
  const heard = voters.filter((it) => it.state in TONES).length;
  if (voters.length > 1 && 2 * heard <= voters.length) return `this node reaches only ${heard} of ${voters.length} members, which is no majority`;
  if (health.leader == null) return "this node knows of no leader";
  return group?.unapplied > MAX_UNAPPLIED ? "this node is catching up with the log" : null;
}
