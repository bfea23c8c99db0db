// The page is whole without this script, which sorts tables and unfolds lists for printing.

const collator = new Intl.Collator("en", { numeric: true });

function sortBy(title) {
  const table = title.closest("table");
  const cells = [...table.tBodies[0].rows].map((row) => row.cells[title.cellIndex]);
  const hasKey = (cell) => "key" in cell.dataset;
  const hasFigures = cells.some(hasKey);
  // At first the largest figure is on top, or the first name.
  const descends = title.ariaSort ? title.ariaSort === "ascending" : hasFigures;
  const sign = descends ? -1 : 1;
  // A cell without a figure goes last in either order.
  const byFigure = (a, b) => hasKey(b) - hasKey(a) || sign * (a.dataset.key - b.dataset.key) || 0;
  const byText = (a, b) => sign * collator.compare(a.textContent, b.textContent);
  cells.sort(hasFigures ? byFigure : byText);
  table.tBodies[0].append(...cells.map((cell) => cell.parentElement));
  for (const other of title.parentElement.cells) other.ariaSort = null;
  title.ariaSort = descends ? "descending" : "ascending";
}

for (const title of document.querySelectorAll("th.sorts")) {
  const button = document.createElement("button");
  button.append(...title.childNodes);
  button.addEventListener("click", () => sortBy(title));
  title.append(button);
}

addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  const unfold = (open) => folded.forEach((details) => (details.open = open));
  unfold(true);
  addEventListener("afterprint", () => unfold(false), { once: true });
});
