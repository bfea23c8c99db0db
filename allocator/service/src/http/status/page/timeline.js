// A column that draws each row's stretch of time, on one scale that begins now.

import { el, scaled, set } from "./dom.js";
import { clock, span } from "./format.js";

/** The scale moves in steps, so that it seldom changes under the reader's eyes. */
const HORIZONS = [1, 2, 4, 10, 20, 40, 60, 120, 240, 480, 720, 1440, 2880, 5760, 11520, 40320].map((minutes) => 60 * minutes);

/** `stretchOf` gives a row's `start`, and its `end` if that is known. */
export function timeline(rows, now, stretchOf, kind) {
  const reach = ({ start, end }) => (end == null ? 1.25 * ((start ?? now) - now) : end - now);
  const furthest = Math.max(0, ...rows.map((row) => reach(stretchOf(row))));
  const horizon = HORIZONS.find((it) => it >= furthest) ?? 86400 * Math.ceil(furthest / 86400);
  const cell = (row) => {
    const { start, end } = stretchOf(row);
    if (start == null || (end != null && end <= now)) return false;
    const from = Math.max(start, now);
    const stretch = el(`div.stretch.${kind}${end == null ? ".open" : ""}`);
    scaled(stretch, "left", from - now, horizon);
    scaled(stretch, "width", (end ?? now + horizon) - from, horizon);
    const label = `From ${clock(start, now)}${end == null ? ", with no known end" : ` to ${clock(end, now)}`}`;
    return set(el("div.timeline", stretch), { role: "img", ariaLabel: label, title: label });
  };
  const axis = el("div.axis", el("span", "now"), el("span", `+${span(horizon / 2)}`), el("span", `+${span(horizon)}`));
  return { title: `Next ${span(horizon)}`, note: axis, width: 5, cell };
}
