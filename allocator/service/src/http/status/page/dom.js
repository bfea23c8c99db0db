// The pieces that the page is built from. Strings only ever become text nodes, never markup.

import { amount, count, percent } from "./format.js";

/** An element from "tag.class.class", and its children. Those that are false or null are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child !== false && child != null));
  return element;
}

/** Leaves equal content alone, so that a refresh does not undo a selection or move the focus. */
export function show(place, ...children) {
  const content = el("div", ...children);
  if (!content.isEqualNode(place.firstChild)) place.replaceChildren(content);
}

export function link(text, place) {
  return Object.assign(el("a", text), { href: `#${new URLSearchParams(place)}` });
}

export const roleLink = (role) => link(role, { role });
export const agentLink = (agent) => link(agent, { agent });

export function button(selector, text, onclick) {
  return Object.assign(el(`button.${selector}`, text), { onclick });
}

/** `columns` maps each heading to a function that makes its cell from a row. */
export function table(columns, rows, none) {
  if (rows.length === 0) return el("p.quiet", none);
  const cell = (row, [column, make]) => {
    const td = el("td", el("div", make(row)));
    td.dataset.column = column;
    return td;
  };
  return el(
    "table",
    el("thead", el("tr", Object.keys(columns).map((column) => el("th", column)))),
    el("tbody", rows.map((row) => el("tr", Object.entries(columns).map((it) => cell(row, it))))),
  );
}

/** Says that a table is not all there is. */
export function shownOf(shown, total, hint) {
  return total > shown && el("p.quiet", `${count(shown)} of ${count(total)} shown. ${hint}`);
}

/** A bar of `held` out of `total`, with a mark for each of a guarantee and a limit. */
export function bar(held, total, marks = {}) {
  const place = (element, property, value) => {
    element.style[property] = `${total > 0 ? Math.min(100, (100 * value) / total).toFixed(1) : 0}%`;
    return element;
  };
  const set = Object.entries(marks).filter(([, value]) => value != null);
  return el(
    "div.bar",
    place(el("div.fill"), "width", held),
    set.map(([name, value]) => place(el(`div.mark.${name}`), "left", value)),
  );
}

/** How full each of some resources is. */
export function meters(resources, selector = "div.meters") {
  const meter = ({ name, held, total }) =>
    el(
      "div.meter",
      el("b", name),
      ` ${percent(total > 0 ? held / total : 0)}`,
      bar(held, total),
      el("small", `${amount(name, held)} of ${amount(name, total)}`),
    );
  return el(selector, resources.map(meter));
}
