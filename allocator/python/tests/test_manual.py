"""The samples in docs/python.md and in the package's README, run as they are printed."""

import re
import subprocess
import sys

import mypy.api
import pytest

import offerwheel
from background import in_background
from group import PATIENCE, ROOT, TOKENS, eventually

PAGE = (ROOT / "docs/python.md").read_text()
SCHEDULER, STORY, RESTART, CONNECT = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
[PRINTED] = re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)


def run(folder, program):
    (folder / "scheduler.py").write_text(SCHEDULER)
    (folder / "main.py").write_text(program)
    command = [sys.executable, "main.py"]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_story_prints_what_is_shown(tmp_path):
    assert run(tmp_path, STORY) == PRINTED


def test_the_story_is_the_same_on_a_group(group):
    connect = re.sub(r"members = .*", f"members = {group.urls}", CONNECT)
    assert (group.folder / "token").read_text() == TOKENS["members"]
    assert STORY.count("cluster = Allocator()\n") == 1
    assert run(group.folder, STORY.replace("cluster = Allocator()\n", connect)) == PRINTED
    assert group.client().stats().agents == 3


def test_the_sample_of_a_restart_runs(tmp_path):
    run(tmp_path, RESTART)


def test_the_readme_launches_its_tasks(tmp_path):
    readme = (ROOT / "allocator/python/README.md").read_text()
    [sample] = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    assert run(tmp_path, sample).count("node-1") == 4


def test_the_scheduler_goes_on_after_a_restart_in_the_middle_of_a_preemption():
    sample = {"print": lambda _: None}
    exec(SCHEDULER, sample)  # noqa: S102
    cluster = offerwheel.Allocator()
    cluster.add_agent("a1", "gpus:2", attributes="rack:a")
    cluster.set_policy({"prod": {"tier": 1}})
    cluster.add_framework("trainer", ["research", "prod"], on_request=True)
    sample["submit"](cluster, "sweep", "research", "gpus:1", 2)
    cluster.launch([offer.offer for offer in cluster.allocate().offers])
    sample["submit"](cluster, "chat", "prod", "gpus:0.5", 1)
    assert cluster.reclaim(commit=True)
    assert cluster.allocate().task_events

    cluster = offerwheel.Allocator.restore(cluster.save())
    scheduler = in_background(sample["schedule"], cluster)
    eventually(lambda: [task.request for task in cluster.list("tasks")] == ["chat"])
    assert [request.request for request in cluster.list("requests")] == ["sweep"]
    cluster.remove_framework("trainer")
    scheduler.result(PATIENCE)


def test_the_scheduler_has_the_right_types(tmp_path):
    (tmp_path / "scheduler.py").write_text(SCHEDULER)
    (tmp_path / "main.py").write_text(STORY + CONNECT.replace("cluster =", "client ="))
    files = [str(tmp_path / name) for name in ("scheduler.py", "main.py")]
    report, _, status = mypy.api.run(["--strict", "--cache-dir", str(tmp_path / "cache"), *files])
    assert status == 0, report


@pytest.mark.parametrize("where", ["embedded", "through failovers"])
def test_the_scheduler_preempts_a_gang_and_starts_it_again(where, request):
    group = request.getfixturevalue("group") if where != "embedded" else None
    cluster = group.client() if group else offerwheel.Allocator()
    printed = []
    sample = {"print": printed.append}
    exec(SCHEDULER, sample)  # noqa: S102

    def fail_over():
        if group:
            group.await_votes()
            leader = group.leader()
            group.kill(leader)
            group.leader()
            group.start(leader)

    def await_lines(count):
        eventually(lambda: len(printed) >= count or scheduler.done())

    for node in "ab":
        gpus = [{"id": f"GPU-{node}{index}"} for index in range(4)]
        cluster.add_agent(node, {"gpus": 4}, attributes="rack:r1", devices={"gpus": gpus})
    cluster.set_quota("prod", guarantees={"gpus": 8}, lend=True)
    cluster.add_framework("trainer", ["research", "prod"], on_request=True)
    scheduler = in_background(sample["schedule"], cluster)

    sample["submit"](cluster, "sweep", "research", "gpus:4", 2)
    await_lines(2)
    sample["submit"](cluster, "serve", "prod", "gpus:4", 2)
    fail_over()
    await_lines(6)
    fail_over()
    for task in cluster.list("tasks", role="prod"):
        cluster.release(task.task)
    await_lines(8)
    assert [task.request for task in cluster.list("tasks")] == ["sweep", "sweep"]
    cluster.remove_framework("trainer")
    scheduler.result(PATIENCE)

    def starts(job):
        return {f"start {job} on {it}, gpus {[f'GPU-{it}{n}' for n in range(4)]}" for it in "ab"}

    steps = [set(printed[at : at + 2]) for at in range(0, len(printed), 2)]
    stops = {"stop sweep on a", "stop sweep on b"}
    assert steps == [starts("sweep"), stops, starts("serve"), starts("sweep")]


def test_each_code_has_the_class_that_is_shown():
    rows = re.findall(r"^\| `(\w+Error)` \| ([^:|]*)", PAGE, re.MULTILINE)
    shown = {code: name for name, codes in rows for code in re.findall(r"`(\w+)`", codes)}
    errors = (ROOT / "docs/calls.md").read_text().split("## Errors")[1].split("## Limits")[0]
    cells = re.findall(r"^\| (`.*?) \|", errors, re.MULTILINE)
    codes = {code for cell in cells for code in re.findall(r"`(\w+)`", cell)}
    assert len(codes) > 20
    for code in codes | (shown.keys() - {"replaced", "unavailable"}):
        expected = "InvalidError" if code.startswith("invalid_") else shown[code]
        assert type(offerwheel._errors.from_code(code, "")).__name__ == expected
