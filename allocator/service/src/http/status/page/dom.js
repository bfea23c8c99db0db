// The pieces that the page is built from. Strings only ever become text nodes, never markup.

import { amount, clock, fromNow, isBytes, percent } from "./format.js";

/** An element from "tag.class.class", and its children. Those that are false or null are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export const set = (element, properties) => Object.assign(element, properties);

/** Says which element of the page this one stands for when it is drawn again. */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

export const link = (text, place) => set(el("a", text), { href: `#${new URLSearchParams(place)}` });
export const agentLink = (agent) => link(agent, { agent });

/** A long path wraps after a slash. */
export const roleLink = (role) => link(role.split("/").map((name, place) => [place > 0 && ["/", el("wbr")], name]), { role });

export const button = (text, onclick) => keyed(text, set(el("button", text), { type: "button", onclick }));

/** A short mark. Its tone is "good", "warn", "bad" or "plain". */
export const tag = (tone, text) => el(`span.tag.${tone}`, text);

export const joined = (items, between) => items.flatMap((item, place) => (place > 0 ? [between, item] : [item]));

/** A time, both from now and by the clock. */
export const moment = (time, now) => [fromNow(time, now), el("small", clock(time, now))];

/** Sets a property to the share that `value` is of `total`. */
export function scaled(element, property, value, total) {
  element.style[property] = `${total > 0 ? Math.max(0, Math.min(100, (100 * value) / total)).toFixed(1) : 0}%`;
  return element;
}

/** A bar of `held` out of `total`, with a mark for each of a guarantee and a limit. */
export function bar(held, total, marks = {}) {
  const given = Object.entries(marks).filter(([, value]) => value != null);
  return el(
    "div.bar",
    scaled(el("div.fill"), "width", held, total),
    given.map(([name, value]) => scaled(el(`div.mark.${name}`), "left", value, total)),
  );
}

/** How full a resource is, from what is `held` of it, or else from what is `free`. */
export function meter({ name, total, free, held = total - free }) {
  const [all, part] = [total, free ?? held].map((it) => amount(name, it));
  // In a table there is no room for two sizes with their units.
  const whatIsFree = isBytes(name) ? `${part} free` : `${part} of ${all} free`;
  return keyed(name, el(
    "div.meter",
    el("b", name),
    ` ${percent(held, total)}`,
    bar(held, total),
    el("small", free == null ? `${part} of ${all}` : whatIsFree),
  ));
}
