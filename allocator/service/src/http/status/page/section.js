// One part of a screen: it asks its question, draws the answer, and says when that has grown old.

import { choices, choose } from "./address.js";
import { el, set } from "./dom.js";
import { Feed } from "./feed.js";
import { clock } from "./format.js";
import { patch, whenStill } from "./patch.js";
import { table } from "./table.js";

/** An answer that is older than this, in seconds, says when it is from. */
const OLD = 8;

export class Section {
  /** The feeds of its rows' reasons, by their queries. */
  #reasons = new Map();
  #body = el("div.body");
  #age = el("span.age");
  /** When the answer that is on the page came. */
  #drawnFrom = null;

  /** One that is drawn from the `gauges` shares their feed. */
  constructor(spec, gauges, signal) {
    const { id, title, route = "view" } = spec;
    Object.assign(this, { spec, signal });
    this.feed = route === "gauges" ? gauges : new Feed(route, this.#query(), signal, this.redraw);
    this.element = set(el("section", el("div.title", el("h2", title), this.#age), this.#body), { id, ariaLabel: title, tabIndex: -1 });
    this.draw();
  }

  get reasons() {
    return [...this.#reasons.values()];
  }

  redraw = () => whenStill(this.draw);

  draw = () => {
    const { answer, answeredAt, failure } = this.feed;
    const content = answer ? this.#content(answer) : el("p.quiet", failure ? `Not shown: ${failure.message}.` : "Loading…");
    patch(this.#body, [...el("div", content).childNodes]);
    this.element.hidden = Boolean(this.spec.isOptional) && !this.#body.querySelector("tbody tr");
    this.#drawnFrom = answeredAt;
    this.showAge();
  };

  /** When its figures are from, in seconds, if they can grow old. */
  get time() {
    return this.#drawnFrom == null || this.spec.isSteady ? null : this.#drawnFrom / 1000;
  }

  showAge() {
    const isOld = this.time != null && (Date.now() / 1000 - this.time > OLD || this.feed.failure != null);
    this.element.classList.toggle("old", isOld);
    patch(this.#age, isOld ? [new Text(`as of ${clock(this.time)}`)] : []);
  }

  #query() {
    return { ...this.spec.query, ...(this.spec.columns && choices(this.spec)) };
  }

  #content(answer) {
    const { spec, feed } = this;
    if (spec.draw) return spec.draw(answer);
    this.#followReasons(spec.reasons?.(answer) ?? []);
    const columns = spec.columns(answer, (query) => this.#reasons.get(JSON.stringify(query)));
    const query = spec.page ? this.#query() : feed.answered;
    const change = (changes) => {
      choose(spec, { ...query, ...changes });
      if (spec.page) this.redraw();
      else feed.load(this.#query());
    };
    return table({ ...spec, columns }, spec.page?.(answer, query) ?? answer, query, change);
  }

  #followReasons(queries) {
    const feedFor = (query) => this.#reasons.get(JSON.stringify(query)) ?? new Feed("reason", query, this.signal, this.redraw);
    this.#reasons = new Map(queries.map((query) => [JSON.stringify(query), feedFor(query)]));
  }
}
