"""The status page in headless Chromium, on services that this starts on loopback.

python3 tests/browser/status_page.py target/debug/offerwheel
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from pathlib import Path
from typing import Any

from playwright.sync_api import expect, sync_playwright

Json = dict[str, Any]

MARKUP = "<img/src='x'/onerror='alert'>"
# Only turns a hang into a failure.
PATIENCE_MS = 60_000
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic"]

CLUSTER: list[Json] = [
    {
        "call": "add_framework",
        "framework": "f",
        "roles": ["ml/train"],
        "on_request": True,
    },
    {"call": "set_quota", "role": "ml", "limits": "gpus:8"},
    {
        "call": "add_agent",
        "agent": "idle",
        "resources": "gpus:8",
        "attributes": "rack:r2",
    },
    {
        "call": "add_agent",
        "agent": MARKUP,
        "resources": "gpus:9",
        "attributes": "rack:r1",
        "devices": {
            "gpus": [{"id": MARKUP, "down": True}, *({"id": n} for n in "01234567")]
        },
        "tasks": [
            {
                "task": "first",
                "framework": "f",
                "role": "ml/train",
                "resources": "gpus:8",
            }
        ],
    },
    {
        "call": "request",
        "framework": "f",
        "role": "ml/train",
        "request": "second",
        "resources": "gpus:4",
        "count": 1,
    },
]


class StatusPage(unittest.TestCase):
    binary: str
    token = ""

    def setUp(self) -> None:
        playwright = self.enterContext(sync_playwright())
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=CHROMIUM_FLAGS,
            chromium_sandbox=os.geteuid() != 0,
        )
        self.addCleanup(browser.close)
        expect.set_options(timeout=PATIENCE_MS)
        self.page = browser.new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.fetched: list[str] = []
        self.errors: list[str] = []
        self.page.on("request", lambda request: self.fetched.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error.message))

    def test_without_a_token(self) -> None:
        self.serve()
        self.page.goto(self.url)
        self.find_out_why_a_job_waits()

    def test_with_a_token(self) -> None:
        self.token = "s3cret"
        file = Path(self.enterContext(tempfile.TemporaryDirectory()), "token")
        file.write_text(self.token)
        self.serve("--token-file", str(file))
        self.page.goto(self.url)
        self.sign_in("wrong")
        expect(self.page.get_by_role("status")).to_contain_text("not the service")
        expect(self.page.get_by_role("main")).to_be_empty()
        self.sign_in(self.token)
        self.find_out_why_a_job_waits()

    def find_out_why_a_job_waits(self) -> None:
        page = self.page
        waiting = page.get_by_role("row").filter(has_text="second")
        expect(waiting).to_contain_text("the limit of ml")

        waiting.get_by_role("link", name="ml/train").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Role ml/train")
        page.get_by_role("link", name=MARKUP).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Agent {MARKUP}")
        running = page.get_by_role("row").filter(has_text="first")
        expect(running).to_contain_text("gpus 0, 1, 2, 3, 4, 5, 6, 7")
        expect(page.get_by_role("main")).to_contain_text(f"{MARKUP}: down, 0: 0 free")
        expect(page.locator("img")).to_have_count(0)

        self.call([{"call": "release", "task": "first"}])
        expect(running).to_have_count(0)

        page.get_by_role("searchbox").fill("idl")
        page.get_by_role("searchbox").press("Enter")
        expect(page.get_by_role("row").filter(has_text="idle")).to_contain_text("r2")
        page.get_by_role("link", name="offerwheel").click()
        page.get_by_role("link", name="rack", exact=True).click()
        expect(page.get_by_role("link", name=re.compile(r"^r\d$"))).to_have_count(2)

        self.assertEqual(self.errors, [])
        self.assertEqual([it for it in self.fetched if not it.startswith(self.url)], [])

    def serve(self, *flags: str) -> None:
        command = [self.binary, "serve", "--listen", "127.0.0.1:0", *flags]
        service = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.enterContext(service)
        self.addCleanup(service.terminate)
        assert service.stdout is not None
        self.url = service.stdout.readline().split()[-1]
        self.call(CLUSTER)

    def sign_in(self, token: str) -> None:
        self.page.get_by_label("token").fill(token)
        self.page.get_by_role("button", name="Show the cluster").click()

    def call(self, calls: list[Json]) -> None:
        body = "".join(json.dumps(call) + "\n" for call in calls).encode()
        headers = {
            "Content-Type": "application/x-ndjson",
            "Authorization": f"Bearer {self.token}",
        }
        request = urllib.request.Request(f"{self.url}/v1/calls", body, headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request) as response:
            self.assertNotIn(b'"error"', response.read())


if __name__ == "__main__":
    StatusPage.binary = sys.argv.pop(1)
    unittest.main()
