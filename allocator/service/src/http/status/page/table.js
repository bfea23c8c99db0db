// The one table: a page of rows, with the buttons that sort and turn it.

import { button, el, keyed, set } from "./dom.js";
import { count } from "./format.js";

/**
 * Draws `page`, which is the answer to `query`. `choose` asks for another order or page.
 *
 * `key` names a row, so that it is updated in place. Each column has a `title`, a `cell` for a row,
 * and a `width` in relation to the others. It may have a `note` under its title, and a `sort`, which
 * is the order that a first click gives.
 */
export function table({ title, columns, key, none }, page, query, choose) {
  const widths = columns.reduce((sum, it) => sum + it.width, 0);
  const heading = (column) => {
    const th = keyed(column.sort ?? column.title, set(el("th", sorter(column, query, choose), column.note), { scope: "col" }));
    th.style.width = `${((100 * column.width) / widths).toFixed(1)}%`;
    if (isSortedBy(column, query)) th.ariaSort = query.descending ? "descending" : "ascending";
    return th;
  };
  const cell = (row, column) => {
    const td = el("td", el("div", column.cell(row)));
    td.dataset.column = column.title;
    return td;
  };
  const rows = page.rows.map((row) => keyed(JSON.stringify(key(row)), el("tr", columns.map((it) => cell(row, it)))));
  const last = Math.ceil(page.total / page.page_size);
  const turn = (to) => choose({ page: to });
  const onwards = ({ target }) => {
    turn(page.page + 1);
    target.closest("section").focus({ preventScroll: true });
    target.closest("section").scrollIntoView();
  };
  return [
    last > 1 && pager(title, page, last, turn),
    // Another page or order has nothing to do with the rows that were there.
    set(el("table", el("thead", el("tr", columns.map(heading))), keyed(JSON.stringify(query), el("tbody", rows))), { ariaLabel: title }),
    rows.length === 0 && el("p.quiet", none ?? "None."),
    page.page < last && el("div.onwards", button("Next page", onwards)),
  ];
}

const isSortedBy = (column, query) => column.sort?.replace(/^-/, "") === query.sort;

function sorter(column, query, choose) {
  if (!column.sort) return el("span", column.title);
  const descending = isSortedBy(column, query) ? !query.descending : column.sort.startsWith("-");
  return button(column.title, () => choose({ sort: column.sort.replace(/^-/, ""), descending, page: 1 }));
}

function pager(title, { page, page_size, total, rows }, last, turn) {
  // A button that is really disabled would lose the focus.
  const step = (text, to) => {
    const isUseless = to === page || to < 1 || to > last;
    return set(button(text, isUseless ? null : () => turn(to)), { ariaDisabled: String(isUseless) });
  };
  const before = (page - 1) * page_size;
  const range = el("span.quiet", `${count(before + 1)}–${count(before + rows.length)} of ${count(total)}`);
  const steps = [step("First", 1), step("Previous", page - 1), step("Next", page + 1), step("Last", last)];
  return set(el("div.pager", range, steps), { role: "group", ariaLabel: `Pages of ${title}` });
}
