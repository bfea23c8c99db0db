"""The simulator's reports in headless Chromium, opened as files.

python3 tests/browser/reports.py target/debug/offerwheel
"""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Literal

from harness import assert_accessible, assert_fits, launch_chromium
from playwright.sync_api import Browser, Locator, expect, sync_playwright

LONG_NAME = "n" * 120
SCHEMES: list[Literal["light", "dark"]] = ["light", "dark"]
# A4, less the usual margins.
PAPER_WIDTH = 718

# Two teams share the node in February. In March ten small roles wait behind a long job, unless
# its tier is lowered. In July one job takes the whole node for a minute.
JOBS = [
    "job,role,submit,duration,cpus,colour",
    "early,whole,2024-01-02 08:00,1m,1,",
    *(f"b{n},busy,2024-02-02 08:00,10m,1," for n in range(120)),
    *(f"r{n},rival,2024-02-02 08:00,10m,1," for n in range(120)),
    "long,hog,2024-03-05 09:00,10h,8,",
    *(f"s{n},small-{n},2024-03-05 09:00,1m,0.5," for n in range(1, 11)),
    "first,patient,2024-04-01 12:00,3d,8,",
    f"{LONG_NAME},patient,2024-04-02 06:30,1h,8,",
    f"other,{LONG_NAME},2024-06-01 00:00,1h,1,",
    "flash,whole,2024-07-20 00:00,1m,8,",
]
FILES = {
    "jobs.csv": "\n".join(JOBS),
    "now.toml": "roles.hog.tier = 1\nroles.whole.limits = 'cpus:8'",
    "weight.toml": "roles.hog.tier = -1\nroles.busy.weight = 4",
    "limit.toml": f"roles.rival.limits = 'cpus:0.5'\nroles.{LONG_NAME}.weight = 2",
}
RUN = "--jobs jobs.csv --cluster cpus:8 --policy now.toml"
REPORTS = {
    "example": "",
    "single": RUN,
    "compared": f"{RUN} --compare weight.toml --compare limit.toml",
}


class Reports(unittest.TestCase):
    binary: Path
    browser: Browser
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for name, text in FILES.items():
            (cls.folder / name).write_text(text)
        for name, flags in REPORTS.items():
            command = [str(cls.binary), "simulate", *flags.split(), "--report"]
            command.append(f"{name}.html")
            subprocess.run(command, cwd=cls.folder, check=True, capture_output=True)
        cls.browser = launch_chromium(cls.enterClassContext(sync_playwright()))
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        self.page = self.browser.new_page()
        self.addCleanup(self.page.close)
        self.fetched: list[str] = []
        self.errors: list[str] = []
        self.page.on("request", lambda request: self.fetched.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error.message))
        # A script whose hash is not in the page's security policy is refused here.
        self.page.on("console", lambda message: self.errors.append(message.text))

    def tearDown(self) -> None:
        self.assertEqual(self.errors, [])

    def test_every_setting_that_differs_is_listed(self) -> None:
        self.open("compared")
        rows = self.table("What differs in weight.toml").locator("tbody tr")
        self.assertEqual(
            rows.all_inner_texts(),
            [
                "roles.busy.weight\t1\t4",
                "roles.hog.tier\t1\t-1",
                'roles.whole.limits\t"cpus:8"\tunset (default)',
            ],
        )

    def test_work_that_never_ran_comes_first_and_is_no_gain(self) -> None:
        self.open("compared")
        expect(self.page.locator("main > *").first).to_have_text("What never ran")
        alert = self.page.locator("main > *").nth(1)
        expect(alert).to_be_in_viewport()
        expect(alert).to_contain_text("limit.toml leaves out")
        expect(alert).to_contain_text("120 blocked. By role: rival (120 jobs).")

        victim = self.bars("limit.toml", "Who pays most").first
        expect(victim).to_contain_text("rival changed120 fewer jobs run")
        gainers = self.bars("limit.toml", "Who gains most")
        expect(gainers.filter(has_text="rival")).to_have_count(0)
        colours = [
            it.locator(".bar").evaluate("it => getComputedStyle(it).borderTopColor")
            for it in [victim, gainers.first]
        ]
        self.assertNotEqual(*colours)

    def test_gainers_are_ranked_by_total_time_and_changed_roles_marked(self) -> None:
        self.open("compared")
        gainers = self.bars("weight.toml", "Who gains most")
        expect(gainers.first).to_contain_text("busy changed")
        # Its one job gains far more than any of busy's.
        expect(gainers.nth(1)).to_contain_text("-10.0 h1 job")
        expect(gainers.locator("mark")).to_have_count(1)
        payers = self.bars("weight.toml", "Who pays most")
        expect(payers.locator("span")).to_have_text(["rival", "hog changed"])

    def test_the_longest_wait_is_named_at_the_top_with_its_dates(self) -> None:
        self.open("single")
        first = self.table("Who waited longest").locator("tbody tr").first
        expect(first).to_be_in_viewport()
        expect(first).to_contain_text("patient53.5 h2024-04-02 06:302024-04-04 12:00")
        chart = self.page.get_by_role("img", name="Jobs waiting over time")
        expect(chart).to_contain_text("Mar 2024May 2024Jul 2024")

    def test_tables_sort_by_value_with_the_keyboard_and_the_mouse(self) -> None:
        self.open("single")
        table = self.table("Roles")
        names = table.get_by_role("rowheader")
        title = table.get_by_role("columnheader", name="max wait", exact=True)
        table.focus()
        for _ in ["role", "jobs", "finished", "mean wait", "95% wait", "max wait"]:
            self.page.keyboard.press("Tab")
        self.page.keyboard.press("Enter")
        expect(title).to_have_attribute("aria-sort", "descending")
        expect(names.first).to_have_text("patient")
        self.page.keyboard.press("Space")
        expect(title).to_have_attribute("aria-sort", "ascending")
        expect(names.last).to_have_text("patient")
        expect(title.get_by_role("button")).to_be_focused()

        # Roles that never waited have no date, and go last in either order.
        for latest_or_earliest in ["patient", "busy|rival"]:
            table.get_by_role("button", name="max wait began").click()
            self.assertRegex(names.first.inner_text(), latest_or_earliest)
        table.get_by_role("button", name="role").click()
        small = [it for it in names.all_inner_texts() if it.startswith("small")]
        self.assertEqual(small, [f"small-{n}" for n in range(1, 11)])
        expect(table.locator("[aria-sort]")).to_have_count(1)

    def test_a_peak_is_the_most_at_any_instant(self) -> None:
        self.open("single")
        figure = self.page.get_by_role("figure").filter(has_text="whole")
        expect(figure).to_contain_text("peak 100.0%")
        heading = self.page.get_by_role("heading", name="Share of the cluster")
        expect(heading).to_contain_text("each step is the mean over 30.0 h")

    def test_a_report_stands_by_itself(self) -> None:
        url = self.open("compared")
        for text in [
            "256 jobs on 1 node (cpus 8)",
            "jobs.csv: columns not used: colour",
            f"offerwheel simulate {REPORTS['compared']}",
            "roles.hog.tier = 1",
        ]:
            expect(self.page.get_by_text(text)).to_be_visible()
        self.assertEqual(self.fetched, [url])

    def test_it_fits_every_screen(self) -> None:
        for name in REPORTS:
            self.open(name)
            self.unfold()
            for width in [390, 1024, 1600]:
                with self.subTest(name=name, width=width):
                    self.page.set_viewport_size({"width": width, "height": 800})
                    assert_fits(self.page)
                    if width >= 1024:
                        self.assertEqual(self.tables_cut_off(), [])

    def test_it_prints_whole_and_with_its_bars(self) -> None:
        self.page.set_viewport_size({"width": PAPER_WIDTH, "height": 1000})
        self.page.emulate_media(media="print", color_scheme="dark")
        self.open("compared")
        self.page.evaluate("dispatchEvent(new Event('beforeprint'))")
        expect(self.table("Roles under weight.toml")).to_be_visible()
        assert_fits(self.page)
        self.assertEqual(self.tables_cut_off(), [])
        expect(self.page.locator("body")).to_have_css("color", "rgb(28, 35, 48)")

        # Printers leave backgrounds out, and the bars must not go with them.
        self.page.add_style_tag(content="* { background: none !important }")
        for bar in [".change .bar", "tr:has(th:text-is('patient')) .bar"]:
            drawn = self.page.locator(bar).first
            hidden = drawn.screenshot(style=".bar { opacity: 0 }")
            self.assertNotEqual(drawn.screenshot(), hidden, bar)

    def test_axe_finds_no_serious_fault(self) -> None:
        for name in ["example", "compared"]:
            self.open(name)
            self.unfold()
            for scheme in SCHEMES:
                with self.subTest(name=name, scheme=scheme):
                    self.page.emulate_media(color_scheme=scheme)
                    assert_accessible(self.page)

    def open(self, name: str) -> str:
        url = (self.folder / f"{name}.html").as_uri()
        self.page.goto(url)
        return url

    def unfold(self) -> None:
        folded = self.page.locator("details")
        folded.evaluate_all("all => all.forEach((it) => (it.open = true))")

    def table(self, name: str) -> Locator:
        return self.page.get_by_role("region", name=name, exact=True)

    def bars(self, policy: str, chart: str) -> Locator:
        heading = self.page.get_by_role("heading", name=policy)
        section = self.page.locator("section").filter(has=heading)
        return section.get_by_role("group", name=chart).locator(".change")

    def tables_cut_off(self) -> object:
        return self.page.get_by_role("region").evaluate_all(
            """all => all.filter((it) => it.scrollWidth > it.clientWidth + 1)
                .map((it) => it.ariaLabel)"""
        )


if __name__ == "__main__":
    Reports.binary = Path(sys.argv.pop(1)).resolve()
    unittest.main()
