// Numbers and times as people read them.

const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, maximumFractionDigits: 0, roundingPriority: "morePrecision" });
const SPANS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

export const count = (number) => exact.format(number);
export const roughly = (number) => rough.format(number);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Only all is 100%, and only nothing is 0%. */
export function percent(part, whole) {
  if (part <= 0 || whole <= 0) return "0%";
  if (part === whole) return "100%";
  const value = (100 * part) / whole;
  if (value < 0.1) return "<0.1%";
  if (value > 99 && value < 100) return `${(Math.floor(10 * value) / 10).toFixed(1)}%`;
  return `${value.toFixed(value < 9.5 ? 1 : 0)}%`;
}

export function bytes(number) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(number, 1)) / 10));
  return number === 0 ? "0" : `${roughly(number / 1024 ** power)}\u00a0${units[power]}`;
}

/** Memory and disk are counted in MiB. */
export const isBytes = (name) => name === "mem" || name === "disk";

export function amount(name, number, format = count) {
  return isBytes(name) ? bytes(number * 2 ** 20) : format(number);
}

export const named = (name, number, format) => `${name}\u00a0${amount(name, number, format)}`;

/** Resources from their text form. Only plain amounts are reworded. */
export function resources(text) {
  const item = (it) => it.replace(/^([^:(]+):([\d.]+)$/, (_, name, number) => named(name, Number(number)));
  return text.split(";").map(item).join(", ");
}

/** In its two largest units, as in "2 h 56 min". */
export function span(seconds) {
  let rest = Math.max(0, Math.floor(seconds));
  const largest = SPANS.findIndex(([, size]) => rest >= size);
  if (largest < 0) return "0\u00a0s";
  const parts = SPANS.slice(largest, largest + 2).map(([unit, size]) => {
    const whole = Math.floor(rest / size);
    rest -= whole * size;
    return whole > 0 && `${count(whole)}\u00a0${unit}`;
  });
  return parts.filter(Boolean).join(" ");
}

export const fromNow = (time, now) => (time > now ? `in ${span(time - now)}` : `${span(now - time)} ago`);

/** A Unix time on the reader's clock, with the day unless that is the day of `now`. */
export function clock(time, now = Date.now() / 1000) {
  const date = new Date(1000 * time);
  const today = new Date(1000 * now);
  if (Number.isNaN(date.getTime())) return "never";
  const two = (number) => String(number).padStart(2, "0");
  const minute = `${two(date.getHours())}:${two(date.getMinutes())}`;
  if (date.toDateString() === today.toDateString()) return `${minute}:${two(date.getSeconds())}`;
  const year = Math.abs(time - now) < 180 * 86400 ? "" : ` ${date.getFullYear()}`;
  const [weekday, month] = date.toDateString().split(" ");
  return `${weekday} ${date.getDate()} ${month}${year} ${minute}`;
}
