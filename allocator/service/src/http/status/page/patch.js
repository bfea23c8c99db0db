// Makes what is on the page equal to a new drawing, and leaves the reader's focus and selection alone.

/** Gives `parent` these children. Each takes over the old one with its key, or else the next of its kind. */
export function patch(parent, children) {
  const old = [...parent.childNodes];
  const unused = Map.groupBy(old, identity);
  const wanted = children.map((fresh) => {
    const live = unused.get(identity(fresh))?.shift();
    return live ? update(live, fresh) : fresh;
  });
  for (const node of [...unused.values()].flat()) {
    if (node.nodeName === "TR" && isInUse(node)) wanted.splice(old.indexOf(node), 0, markAsGone(node));
    else remove(node);
  }
  // Moving a node would end its focus and its selection, so the others move around one that has either.
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else if (node.parentNode !== parent || !isInUse(node)) parent.insertBefore(node, next);
    else if (next && next.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING) next = node.nextSibling;
  }
}

const identity = (node) => JSON.stringify([node.nodeName, node.dataset?.key ?? node.href ?? node.className]);

function update(live, fresh) {
  if (live.nodeType === Node.TEXT_NODE) {
    if (live.data !== fresh.data) live.data = fresh.data;
    return live;
  }
  for (const name of live.getAttributeNames()) if (!fresh.hasAttribute(name)) live.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (live.getAttribute(name) === value) continue;
    // The page's security policy allows styles only through this property.
    if (name === "style") live.style.cssText = value;
    else live.setAttribute(name, value);
  }
  live.onclick = fresh.onclick;
  patch(live, [...fresh.childNodes]);
  return live;
}

function isInUse(node) {
  const selection = getSelection();
  return node.contains(document.activeElement) || (!selection.isCollapsed && selection.containsNode(node, true));
}

/** A row that has left its table stays, struck out, until the reader is done with it. */
function markAsGone(row) {
  if (!row.classList.contains("gone")) {
    row.classList.add("gone");
    row.firstChild.append(Object.assign(document.createElement("small"), { textContent: "no longer on this page" }));
  }
  return row;
}

function remove(node) {
  if (node.contains(document.activeElement)) node.parentNode.closest("[tabindex]")?.focus({ preventScroll: true });
  node.remove();
}

let isPressed = false;
const waiting = new Set();

/** Runs `draw` soon, but not while a button is down: what is being clicked must not move. */
export function whenStill(draw) {
  waiting.add(draw);
  requestAnimationFrame(drawWaiting);
}

function drawWaiting() {
  if (isPressed) return;
  const draws = [...waiting];
  waiting.clear();
  for (const draw of draws) draw();
}

function release() {
  if (!isPressed) return;
  isPressed = false;
  // The click comes after the release, and on a touch screen a little after.
  setTimeout(drawWaiting, 50);
}

addEventListener("pointerdown", (event) => (isPressed = event.button === 0));
addEventListener("pointermove", (event) => event.buttons === 0 && release());
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(type, release);
