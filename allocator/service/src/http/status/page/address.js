// The reader's place. The screen, and each table's order and page, are in the address after "#".
// How far it is scrolled, and the link that was followed from it, go with its entry in the history.

const parameters = () => new URLSearchParams(location.hash.slice(1));

/** The address of the screen that is laid out. The history moves a moment before the screen does. */
let settled = null;

export const address = () => Object.fromEntries(parameters());

/** The part of a table's query that the reader chooses. A sort is a column, after "-" if it descends. */
export function choices({ id, sort: usual }) {
  const sort = parameters().get(`${id}.sort`) ?? usual;
  const page = Number(parameters().get(`${id}.page`));
  return {
    sort: sort.replace(/^-/, ""),
    descending: sort.startsWith("-"),
    page: Number.isInteger(page) && page > 1 && page < 1e9 ? page : 1,
  };
}

/** It makes no new entry in the history, so Back leaves the screen. */
export function choose({ id, sort: usual }, { sort, descending, page }) {
  const all = parameters();
  const put = (name, value, unsaid) => (value === unsaid ? all.delete(name) : all.set(name, value));
  put(`${id}.sort`, descending ? `-${sort}` : sort, usual);
  put(`${id}.page`, page, 1);
  history.replaceState(history.state, "", `#${all}`);
  if (settled != null) settled = location.hash;
}

/** Goes back to where this entry was left, once `drawn` has settled. */
export function restorePlace(drawn, signal) {
  const { section, offset, followed } = history.state ?? {};
  settled = null;
  drawn.then(() => {
    if (signal.aborted) return;
    const element = document.getElementById(section);
    if (element) scrollBy(0, element.getBoundingClientRect().top - offset);
    const links = document.getElementById(followed?.section)?.querySelectorAll("a") ?? [];
    [...links].find((it) => it.hash === followed.hash)?.focus({ preventScroll: true });
    settled = location.hash;
  });
}

/** It counts from a section, since those above may have another height next time. */
function notePlace(more) {
  if (settled !== location.hash) return;
  const sections = [...document.querySelectorAll("section:not([hidden])")];
  const section = sections.find((it) => it.getBoundingClientRect().bottom > 0);
  const place = { section: scrollY > 0 ? section?.id : null, offset: section?.getBoundingClientRect().top };
  history.replaceState({ ...history.state, ...place, ...more }, "");
}

history.scrollRestoration = "manual";
let scrolling;
addEventListener("scroll", () => {
  // Browsers limit how often the history may be written.
  clearTimeout(scrolling);
  scrolling = setTimeout(notePlace, 300);
});
addEventListener("beforeunload", () => notePlace());
addEventListener("submit", () => notePlace(), { capture: true });
addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  if (link) notePlace({ followed: { section: link.closest("section")?.id, hash: link.hash } });
});
