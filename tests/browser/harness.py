"""What the tests of every page share: a browser, and the checks that each screen must pass."""

import os
import shutil
from importlib.resources import files

from playwright.sync_api import Browser, Page, Playwright

# The package is used only for its copy of axe-core.
AXE = files("axe_playwright_python") / "axe.min.js"

FIND_FAULTS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"] });
    return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .map(({ id, nodes: [first] }) => `${id}: ${first.html}\\n${first.failureSummary}`);
}"""

FIND_OVERFLOW = """() => {
    const { scrollWidth, clientWidth } = document.documentElement;
    if (scrollWidth <= clientWidth) return null;
    const last = [...document.body.querySelectorAll("*")]
        .findLast((it) => it.getBoundingClientRect().right + scrollX > clientWidth);
    return `${scrollWidth} px in a window of ${clientWidth}: ${last?.outerHTML.slice(0, 200)}`;
}"""


def launch_chromium(playwright: Playwright) -> Browser:
    """Starts the system's Chromium, headless. The caller closes it."""
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium"),
        args=["--disable-gpu", "--disable-quic"],
        # The sandbox refuses to start as root.
        chromium_sandbox=os.geteuid() != 0,
    )


def assert_accessible(page: Page) -> None:
    """Fails if axe-core finds a serious or critical fault in the page as it is now."""
    if not page.evaluate("'axe' in window"):
        # Unlike a script tag, this is not subject to the page's security policy.
        page.evaluate(AXE.read_text(encoding="utf-8"))
    faults = page.evaluate(FIND_FAULTS)
    assert not faults, "\n\n".join([f"axe-core finds faults in {page.url}", *faults])


def assert_fits(page: Page) -> None:
    """Fails if the page scrolls sideways at its present width."""
    overflow = page.evaluate(FIND_OVERFLOW)
    assert overflow is None, f"{page.url} scrolls sideways, with {overflow}"
