// The tree of roles, with what each uses of its quota.

import { bar, el, keyed, link } from "./dom.js";
import { amount, count, named, percent, plural, roughly, span } from "./format.js";

export const roles = (scope) => ({
  id: "roles",
  title: "Roles",
  route: "roles",
  query: scope,
  sort: scope.search == null ? "-share" : "name",
  none: scope.role != null ? "Nothing uses this role." : scope.search == null ? "No role is in use." : "None.",
  key: (row) => row.role,
  columns: ({ rows, now }) => [
    { title: "Role", sort: "name", width: 3.2, cell: name },
    { title: "Tier", sort: "-tier", width: 1.1, cell: (row) => count(row.tier) },
    { title: "Dominant share", sort: "-share", width: 3, cell: share },
    { title: "Use and quota", width: 7, cell: (row) => meters(row.resources) },
    ...(rows.some(pastUse) ? [{ title: "Past use", width: 3.2, cell: pastUse }] : []),
    { title: "Queue", sort: "-queue", width: 3.5, cell: (row) => queue(row, now) },
  ],
});

function name({ role, depth = 0, hidden_children }) {
  const branch = el(
    "div",
    link(depth > 0 ? role.split("/").at(-1) : role, { role }),
    hidden_children > 0 && el("small", `${plural(hidden_children, "role")} below`),
  );
  branch.style.paddingLeft = `${Math.min(depth, 5)}em`;
  return branch;
}

/** The API's `share` is the dominant share over the weight, so this shows both. */
function share({ share, weight, resources }) {
  const distance = ({ held, total }) => Math.abs(held / total - share * weight);
  const [dominant] = resources.filter((it) => it.total > 0).toSorted((a, b) => distance(a) - distance(b));
  return [
    share > 0 && dominant ? `${percent(dominant.held, dominant.total)} of ${dominant.name}` : "0%",
    weight !== 1 && el("small", `÷ weight ${weight} = ${roughly(share)}`),
  ];
}

function amounts({ resources }, field, format) {
  const each = resources.filter((it) => it[field] > 0).map((it) => named(it.name, it[field], format));
  return each.length > 0 && el("small", each.join(", "));
}

const pastUse = (role) => amounts(role, "past_use", roughly);

function queue(role, now) {
  const longest = role.waiting_since != null && role.waiting_since <= now && `, for up to ${span(now - role.waiting_since)}`;
  return role.waiting > 0 && [`${count(role.waiting)} waiting`, longest, amounts(role, "waiting")];
}

function meters(resources) {
  const all = resources.map(quotaMeter).filter(Boolean);
  return all.length > 0 && el("div.meters", all);
}

/** Where there is quota, the bar is scaled to it. Elsewhere it spans the cluster. */
function quotaMeter({ name, total, held, consumed, guarantee, limit }) {
  const hasQuota = guarantee != null || limit != null;
  const used = hasQuota ? consumed : held;
  return (hasQuota || used > 0) && keyed(name, el(
    "div.meter",
    el("b", name),
    ` ${amount(name, used)}`,
    bar(used, hasQuota ? 1.1 * Math.max(used, guarantee, limit) : total, { guarantee, limit }),
    guarantee != null && el("small.good", `guarantee ${amount(name, guarantee)}`),
    limit != null && el("small.bad", `limit ${amount(name, limit)}`),
  ));
}
