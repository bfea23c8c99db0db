// Numbers and times as people read them.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const SPANS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

export const count = (number) => whole.format(number);

export function percent(fraction) {
  return fraction > 0 && fraction < 0.095 ? `${(100 * fraction).toFixed(1)}%` : `${Math.round(100 * fraction)}%`;
}

export function bytes(number) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(number, 1)) / 10));
  return number === 0 ? "0" : `${precise.format(number / 1024 ** power)} ${units[power]}`;
}

/** Memory and disk are counted in MiB. */
export function amount(name, number) {
  if (name === "mem" || name === "disk") return bytes(number * 2 ** 20);
  return number >= 100 && number < 1e5 ? whole.format(Math.round(number)) : short.format(number);
}

/** Resources in their text form, with room to wrap between the items. */
export const resources = (text) => text.replaceAll(";", "; ");

export function span(seconds) {
  const [unit, size] = SPANS.find(([, size]) => seconds >= 2 * size) ?? SPANS.at(-1);
  return `${Math.max(0, Math.floor(seconds / size))} ${unit}`;
}

/** A time that should be ahead. */
export function due(time, now) {
  return time > now ? `in ${span(time - now)}` : "due now";
}
