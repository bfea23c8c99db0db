// Asking the service, again and again.

const TOKEN = "offerwheel-token";

/** Longer than the service lets a question wait. */
const PATIENCE_MS = 25_000;

/** Fires "refused", whose detail says why, when the service wants another token. */
export const session = new EventTarget();

export function signIn(token) {
  // A header can carry nothing else, and so neither can a token.
  sessionStorage.setItem(TOKEN, token.trim().replace(/[^!-~]/g, "?"));
}

/** One question to a route under /status/, and its latest answer. */
export class Feed {
  answer = null;
  /** The query that the answer is to, and when it came. */
  answered = null;
  answeredAt = null;
  /** Why the last try failed, if it did. */
  failure = null;
  isLoading = false;
  triedAt = -Infinity;
  #loading = null;

  constructor(route, query, signal, onChange) {
    Object.assign(this, { route, query, signal, onChange });
  }

  /** Asks at once, in place of any question that is under way. */
  async load(query = this.query) {
    this.#loading?.abort();
    const loading = (this.#loading = new AbortController());
    const ended = AbortSignal.any([this.signal, loading.signal]);
    // The service answers first those who have nothing to look at yet.
    const route = this.route === "view" && query === this.answered ? "refresh" : this.route;
    Object.assign(this, { query, isLoading: true });
    const outcome = await get(`status/${route}?${new URLSearchParams(query)}`, ended).then(
      (answer) => ({ answer, answered: query, answeredAt: Date.now(), failure: null }),
      (failure) => ({ failure }),
    );
    if (ended.aborted) return;
    Object.assign(this, outcome, { isLoading: false, triedAt: performance.now() });
    this.onChange();
  }

  /** In seconds, by the wall clock, since the other stands still while a laptop sleeps. */
  get age() {
    return this.answer ? (Date.now() - this.answeredAt) / 1000 : 0;
  }
}

/** Loads `feeds()` one at a time, each after a rest of `restMs`, while the page is seen. */
export async function keepFresh(feeds, restMs, signal) {
  while (!signal.aborted) {
    const due = feeds().filter((it) => !it.isLoading && performance.now() - it.triedAt >= restMs);
    const oldest = due.reduce((a, b) => (b.triedAt < a.triedAt ? b : a), due[0]);
    if (oldest && !document.hidden) await oldest.load();
    else await new Promise((wake) => setTimeout(wake, 100));
  }
}

async function get(path, signal) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const silence = () => {
    throw new Error("the service does not answer");
  };
  const response = await fetch(path, { headers, signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]) }).catch(silence);
  if (response.status === 401) refuse(token ? "That is not one of the service’s tokens." : "");
  if (response.status === 403 && token) refuse("That is a team’s token. This page shows every team, so it needs an admin’s or a reader’s.");
  const answer = await response.json().catch(silence);
  if (!response.ok) throw new Error(answer.error?.message ?? `the service answers with ${response.status}`);
  return answer;
}

function refuse(detail) {
  sessionStorage.removeItem(TOKEN);
  session.dispatchEvent(new CustomEvent("refused", { detail }));
}
