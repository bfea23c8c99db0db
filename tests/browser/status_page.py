"""The status page in headless Chromium, on services that this starts on loopback.

python3 tests/browser/status_page.py target/debug/offerwheel
"""

import re
import signal
import sys
import tempfile
import unittest
from pathlib import Path
from urllib.parse import urlencode

import clusters
from clusters import LONG, MARKUP, agent, framework, request
from harness import assert_accessible, assert_fits, launch_chromium
from playwright.sync_api import Browser, Locator, expect, sync_playwright
from served import Json, Served, free_addresses

# Only turns a hang into a failure.
PATIENCE_MS = 30_000
CLOCK = r"\d\d:\d\d"

TOKENS = """
ops = { token = "an-admin's-secret", scope = "admin" }
wall = { token = "a-reader's-secret", scope = "read" }
ml = { token = "a-team's-own-secret", scope = "team", roles = ["ml"] }
"""

CHANGE_SCREEN = """(address) => new Promise((done) => {
    addEventListener("hashchange", () => done());
    location.hash = address;
})"""

FIND_OVERPRINT = """() => [...document.querySelectorAll("td")]
    .filter((cell) => cell.scrollWidth > cell.clientWidth + 1)
    .map((cell) => cell.textContent)"""


def words(pattern: str) -> re.Pattern[str]:
    """Any space in the pattern stands for one that does not break, too."""
    return re.compile(pattern.replace(" ", r"\s*"))


class PageTest(unittest.TestCase):
    """Gives each test a page, which must raise no error and ask nobody but its service."""

    binary: str
    browser: Browser
    served: Served

    @classmethod
    def setUpClass(cls) -> None:
        playwright = cls.enterClassContext(sync_playwright())
        cls.browser = cls.enterClassContext(launch_chromium(playwright))
        expect.set_options(timeout=PATIENCE_MS)

    def setUp(self) -> None:
        self.page = self.enterContext(self.browser.new_page())
        self.page.set_default_timeout(PATIENCE_MS)
        self.fetched: list[str] = []
        self.errors: list[str] = []
        self.page.on("request", lambda request: self.fetched.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error.message))

    def tearDown(self) -> None:
        self.assertEqual(self.errors, [])
        own = self.served.url
        self.assertEqual([it for it in self.fetched if not it.startswith(own)], [])

    def serve(self, calls: list[Json], *flags: str, token: str = "") -> None:
        self.served = self.enterContext(Served(self.binary, *flags, token=token))
        self.served.call(*calls)

    def folder(self) -> Path:
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def open(self, **address: str) -> None:
        if self.page.url.startswith(self.served.url):
            self.page.evaluate(CHANGE_SCREEN, urlencode(address))
        else:
            self.page.goto(f"{self.served.url}/#{urlencode(address)}")
        expect(self.page.get_by_role("heading", level=1)).to_be_visible()
        expect(self.page.get_by_role("main")).not_to_contain_text("…")

    def section(self, title: str) -> Locator:
        return self.page.get_by_role("region", name=title, exact=True)

    def row(self, title: str, name: str) -> Locator:
        first_cell = self.page.locator("td:first-child").get_by_text(name, exact=True)
        return self.section(title).get_by_role("row").filter(has=first_cell)

    def names(self, title: str) -> Locator:
        return self.section(title).locator("td:first-child")

    def press(self, title: str, button: str) -> None:
        self.section(title).get_by_role("button", name=button, exact=True).click()

    def search(self, text: str) -> None:
        self.page.get_by_role("searchbox").fill(text)
        self.page.get_by_role("searchbox").press("Enter")
        expect(self.page.get_by_role("heading", level=1)).to_contain_text(text)

    def assert_accessible_in_both_schemes(self) -> None:
        self.page.emulate_media(color_scheme="dark")
        assert_accessible(self.page)
        self.page.emulate_media(color_scheme="light")
        assert_accessible(self.page)


class VariedCluster(PageTest):
    def setUp(self) -> None:
        super().setUp()
        self.serve(clusters.varied())

    def test_it_leads_from_a_waiting_job_to_who_has_the_gpus(self) -> None:
        self.open()
        expect(self.section("Cluster")).to_contain_text('"gpu", which no agent has')
        waiting = self.row("Requests", "second")
        expect(waiting).to_contain_text("the limit of ml")
        waiting.get_by_role("link", name="ml/train").click()
        heading = self.page.get_by_role("heading", level=1)
        expect(heading).to_have_text("Role ml/train")
        self.page.get_by_role("link", name=MARKUP).click()
        expect(heading).to_have_text(f"Agent {MARKUP}")
        expect(self.row("Tasks", "first")).to_contain_text("gpus 0, 1, 2, 3, 4, 5, 6")
        expect(self.row("Devices", "gpus 0")).to_contain_text("first in ml/train")
        expect(self.row("Devices", "gpus 7")).to_contain_text(
            "half for chat in ml/serve has 0.5"
        )
        expect(self.row("Devices", f"gpus {MARKUP}")).to_contain_text("down")
        expect(self.page.locator("img")).to_have_count(0)

        self.page.get_by_role("link", name="Agents").click()
        summary = words("0.5 free, 1 down ml/serve 0.5, ml/train 7")
        expect(self.row("Agents", MARKUP)).to_contain_text(summary)

    def test_maintenance_has_its_start_end_and_state(self) -> None:
        for name, state in [
            ("ahead", f"ahead 0 in 2 d 5 h .*{CLOCK} in 2 d 6 h .*{CLOCK}"),
            ("under-way", f"under way 0 1 h .*ago .*{CLOCK} in 2 h 5. min .*{CLOCK}"),
            ("over", f"over 0 3 h .*ago .*{CLOCK} 2 h .*ago .*{CLOCK}"),
        ]:
            self.open(agent=name)
            expect(self.row("Maintenance", name)).to_contain_text(words(state))

    def test_lists_mark_maintenance_and_taints(self) -> None:
        self.open(show="agents")
        ahead = words("maintenance in 2 d 5 h taint flaky")
        expect(self.row("Agents", "ahead")).to_contain_text(ahead)
        expect(self.row("Agents", "under-way")).to_contain_text("in maintenance until")
        self.open(by="rack")
        marks = words("2 with maintenance 2 tainted")
        expect(self.row("Groups", "no rack")).to_contain_text(marks)

    def test_a_parent_role_has_its_whole_subtree(self) -> None:
        self.open(role="batch")
        booking = self.row("Bookings", "nightly")
        expect(booking.get_by_role("link", name="big")).to_be_visible()
        expect(booking.get_by_role("img", name=words("From .* to"))).to_be_visible()
        self.open(role="ml")
        expect(self.names("Tasks")).to_contain_text(["first", "half"])
        expect(self.names("Requests")).to_have_text(["second"])
        expect(self.names("Bookings")).to_have_count(0)

    def test_times_have_two_units_and_the_clock(self) -> None:
        self.open()
        start = words(f"in 2 h 5. min .*{CLOCK}")
        expect(self.row("Requests", "nightly")).to_contain_text(start)
        expect(self.row("Bookings", "nightly")).to_contain_text(start)
        expect(self.row("Requests", "later")).to_contain_text(
            words("due in 2 h 5. min")
        )
        expect(self.section("Requests")).not_to_contain_text(words(r"in [\d.]{3,} s"))
        self.open(show="tasks")
        ran = words(f"2 d 23 h since .*{CLOCK}")
        expect(self.row("Tasks", "first")).to_contain_text(ran)

    def test_a_gang_has_its_minimum_and_every_part(self) -> None:
        self.open()
        elastic = self.row("Requests", "elastic")
        expect(elastic).to_contain_text(words("100 × mem 4 GiB at least 4"))
        expect(elastic).not_to_contain_text("all at once")
        parts = words("launcher: 1 × cpus 600 workers: 16 × mem 2 GiB at least 2")
        expect(self.row("Requests", "mpi")).to_contain_text(parts)

    def test_a_share_says_what_it_is_and_only_full_is_100_percent(self) -> None:
        self.open()
        expect(self.section("Cluster")).to_contain_text(words("cpus 99.6% 523 of 525"))
        share = words("99.6% of cpus ÷ weight 4 = 0.249")
        expect(self.row("Roles", "web")).to_contain_text(share)
        expect(self.row("Roles", LONG)).to_contain_text("100% of disk")
        tier = self.row("Roles", "ml").locator("[data-column=Tier]")
        expect(tier).to_have_text("2")

    def test_every_screen_is_accessible_and_has_room_for_long_names(self) -> None:
        self.served.call(framework("plain", "web", on_request=False))
        screens: list[dict[str, str]] = [
            {},
            {"show": "agents"},
            {"show": "tasks"},
            {"by": LONG},
            {"by": LONG, "value": LONG},
            {"role": LONG},
            {"agent": LONG},
            {"agent": MARKUP},
            {"search": LONG},
        ]
        for address in screens:
            with self.subTest(address):
                self.open(**address)
                for width in [390, 1024]:
                    self.page.set_viewport_size({"width": width, "height": 800})
                    assert_fits(self.page)
                    self.assertEqual(self.page.evaluate(FIND_OVERPRINT), [])
                self.assert_accessible_in_both_schemes()


class LargeCluster(PageTest):
    def setUp(self) -> None:
        super().setUp()
        self.serve(clusters.large())

    def test_a_search_gives_the_exact_name_first_in_any_case(self) -> None:
        self.open(show="tasks")
        for title, name in [
            ("Requests", "job-1"),
            ("Tasks", "task-1"),
            ("Agents", "node-1"),
        ]:
            self.search(name.upper())
            expect(self.names(title).first).to_have_text(name)
            expect(self.section(title)).to_contain_text("1–25 of 111")
        self.press("Agents", "Agent")
        expect(self.names("Agents").nth(1)).to_have_text("node-199")
        expect(self.names("Agents").first).to_have_text("node-1")

        self.search("rack:r500")
        expect(self.names("Agents")).to_have_text(["spare-347"])
        self.search("offered")
        expect(self.row("Requests", "offered")).to_contain_text("on offer")

    def test_tables_page_and_sort_over_all_rows(self) -> None:
        self.open(by="rack")
        self.press("Groups", "Last")
        expect(self.section("Groups")).to_contain_text("476–500 of 500")
        expect(self.names("Groups").last).to_have_text("R500")
        self.press("Groups", "Agents")
        expect(self.names("Groups").first).to_have_text("R1")
        self.page.get_by_role("link", name="R1", exact=True).click()
        self.press("Agents", "Next page")
        expect(self.names("Agents")).to_have_text([f"node-{n}" for n in range(35, 50)])
        self.page.set_viewport_size({"width": 390, "height": 800})
        assert_fits(self.page)
        self.assert_accessible_in_both_schemes()

    def test_back_and_reload_keep_the_place(self) -> None:
        self.page.set_viewport_size({"width": 1024, "height": 400})
        self.open(by="rack")
        self.press("Groups", "Group")
        expect(self.names("Groups").first).to_have_text("R500")
        self.press("Groups", "Next")
        rack = self.page.get_by_role("link", name="R455")
        rack.click()
        expect(self.names("Agents")).to_have_count(1)
        for come_back in [self.page.go_back, self.page.reload]:
            come_back()
            expect(self.names("Groups").first).to_have_text("R475")
            expect(rack).to_be_in_viewport()
            expect(rack).to_be_focused()


class ChangingTable(PageTest):
    def setUp(self) -> None:
        super().setUp()
        roles = [f"role-{name}" for name in "abc"]
        self.serve([framework("f", *roles)])
        for count, name in enumerate("cba", start=1):
            self.want(name, count)
        self.open(**{"requests.sort": "-wants"})
        expect(self.names("Requests")).to_have_text(["a", "b", "c"])

    def want(self, name: str, count: int) -> None:
        self.served.call(request(name, f"role-{name}", count=count))

    def test_focus_and_selection_stay_while_rows_move_and_go(self) -> None:
        link = self.row("Requests", "c").get_by_role("link")
        link.focus()
        name = self.names("Requests").get_by_text("c", exact=True)
        name.evaluate("(name) => getSelection().selectAllChildren(name)")
        self.want("c", 9)
        self.want("a", 1)
        expect(self.names("Requests")).to_have_text(["c", "b", "a"])
        expect(link).to_be_focused()
        self.assertEqual(self.page.evaluate("String(getSelection())"), "c")

        self.want("c", 0)
        expect(self.row("Requests", "c")).to_contain_text("no longer on this page")
        expect(link).to_be_focused()
        self.page.evaluate("getSelection().empty()")
        self.page.keyboard.press("Tab")
        expect(self.row("Requests", "b").get_by_role("link")).to_be_focused()
        expect(self.names("Requests")).to_have_text(["b", "a"])

    def test_a_click_lands_though_the_rows_change_while_the_button_is_down(
        self,
    ) -> None:
        self.row("Requests", "c").get_by_role("link").hover()
        self.page.mouse.down()
        self.want("a", 0)
        with self.page.expect_response(
            lambda it: "show=requests" in it.url and it.json()["total"] == 2
        ):
            pass
        # Time enough for the answer to be drawn, if it were going to be.
        self.page.wait_for_timeout(200)
        self.page.mouse.up()
        expect(self.page.get_by_role("heading", level=1)).to_have_text("Role role-c")


class Trouble(PageTest):
    def test_a_stopped_server_gets_a_banner_that_stays_in_view(self) -> None:
        self.serve(clusters.large())
        self.open(show="agents")
        banner = self.page.get_by_role("alert")
        expect(self.page.get_by_role("banner")).to_contain_text(
            words(f"updated {CLOCK}")
        )
        expect(banner).to_be_empty()

        self.served.process.send_signal(signal.SIGSTOP)
        self.page.get_by_role("button", name="Next page").scroll_into_view_if_needed()
        expect(banner).to_contain_text(words(f"does not answer.*update was at {CLOCK}"))
        expect(banner).to_be_in_viewport()
        expect(self.section("Agents")).to_contain_text(words(f"as of {CLOCK}"))

        self.served.process.send_signal(signal.SIGCONT)
        expect(banner).to_be_empty()
        expect(self.section("Agents")).not_to_contain_text("as of")

    def test_a_leader_that_loses_its_majority_says_so(self) -> None:
        folder = self.folder()
        (folder / "token").write_text("s3cret")
        addresses = dict(enumerate(free_addresses(3), start=1))
        peers = ",".join(f"{node}={address}" for node, address in addresses.items())
        group = {}
        for node, address in addresses.items():
            flags = ["--listen", address, "--node", str(node), "--peers", peers]
            flags += ["--data-dir", str(folder / str(node))]
            flags += ["--token-file", str(folder / "token")]
            group[node] = self.enterContext(Served(self.binary, *flags, token="s3cret"))
        while (leader := group[1].get("/health")["leader"]) is None:
            self.page.wait_for_timeout(100)
        self.served = group.pop(leader)
        self.page.goto(self.served.url)
        self.sign_in("s3cret")
        header = self.page.get_by_role("banner")
        expect(header).to_contain_text(f"node {leader}, leader")
        expect(self.section("Members").get_by_text("ok", exact=True)).to_have_count(3)

        for member in group.values():
            member.process.kill()
        lost = words(f"only 1 of 3 members.*update was at {CLOCK}")
        expect(self.page.get_by_role("alert")).to_contain_text(lost)
        expect(header).to_contain_text(f"node {leader}, no leader")
        expect(self.section("Members")).not_to_contain_text("leader")
        for node in group:
            expect(self.row("Members", f"node {node}")).to_contain_text("silent")
        self.assert_accessible_in_both_schemes()

    def test_only_an_admin_or_a_reader_is_let_in(self) -> None:
        tokens = self.folder() / "tokens.toml"
        tokens.write_text(TOKENS)
        calls = [agent("a1", "cpus:1")]
        self.serve(calls, "--tokens", str(tokens), token="an-admin's-secret")
        self.page.goto(f"{self.served.url}/#show=agents")
        for token, refusal in [
            ("wrong", "not one of the service’s tokens"),
            ("a-team's-own-secret", "a team’s token"),
        ]:
            self.sign_in(token)
            expect(self.page.get_by_role("status")).to_contain_text(refusal)
            expect(self.page.get_by_role("main")).to_be_empty()
        self.assert_accessible_in_both_schemes()
        self.sign_in("a-reader's-secret")
        expect(self.names("Agents")).to_have_text(["a1"])

    def sign_in(self, token: str) -> None:
        self.page.get_by_label("token").fill(token)
        self.page.get_by_role("button", name="Show the cluster").click()


if __name__ == "__main__":
    PageTest.binary = sys.argv.pop(1)
    unittest.main()
