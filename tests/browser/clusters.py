"""The calls that make the clusters which the status page is tried on."""

import time
from typing import Any

from served import Json

MARKUP = "<img/src='x'/onerror='alert'>"
LONG = "averylongnamewithnowheretobreak" * 4
MINUTE, HOUR, DAY = 60, 3600, 86400


def framework(name: str, *roles: str, on_request: bool = True) -> Json:
    call = {"call": "add_framework", "framework": name}
    return {**call, "roles": roles, "on_request": on_request}


def agent(name: str, resources: str, **fields: Any) -> Json:
    return {"call": "add_agent", "agent": name, "resources": resources, **fields}


def task(name: str, role: str, resources: str, **fields: Any) -> Json:
    owner = {"framework": "f", "role": role}
    return {"task": name, **owner, "resources": resources, **fields}


def request(name: str, role: str, **fields: Any) -> Json:
    call = {"call": "request", "framework": "f", "role": role, "request": name}
    shape = {} if "parts" in fields else {"resources": "cpus:1", "count": 1}
    return {**call, **shape, **fields}


def maintenance(name: str, start: float, duration: float) -> Json:
    call = {"call": "set_maintenance", "agent": name}
    return {**call, "start": start, "duration": duration}


def varied() -> list[Json]:
    """A little of everything. Each span has minutes to spare, and 523 of 525 cpus are held."""
    now = int(time.time())
    train = task("first", "ml/train", "gpus:7", started=now - 2 * DAY - 23 * HOUR)
    half = task("half", "ml/serve", "gpus:0.5", devices={"gpus": ["7"]}, request="chat")
    ends_in = 2 * HOUR + 56 * MINUTE + 59
    gpus = [{"id": MARKUP, "down": True}, *({"id": n} for n in "01234567")]
    parts = [
        {"part": "launcher", "resources": "cpus:600", "count": 1},
        {"part": "workers", "resources": "mem:2048", "count": 16, "min_count": 2},
    ]
    policy = {
        "ml": {"limits": "gpus:8", "tier": 2},
        "web": {"weight": 4, "limits": "gpu:1"},
    }
    return [
        framework("f", "ml/train", "ml/serve", "web", "batch/night", LONG),
        {"call": "set_policy", "roles": policy},
        agent(
            MARKUP,
            "gpus:9",
            attributes="rack:r1",
            devices={"gpus": gpus},
            tasks=[half, train],
        ),
        agent("idle", "gpus:8", attributes="rack:r2"),
        agent(
            "big",
            "cpus:523",
            attributes="rack:r2",
            tasks=[task("site", "web", "cpus:523", started=now, duration=ends_in)],
        ),
        agent(
            LONG,
            "disk:8",
            attributes=f"{LONG}:{LONG}",
            tasks=[task(LONG, LONG, "disk:8")],
        ),
        agent("ahead", "cpus:1", taints=["flaky"]),
        agent("under-way", "cpus:1", taints=[LONG]),
        agent("over", "mem:1024"),
        maintenance("ahead", now + 2 * DAY + 5 * HOUR + 59 * MINUTE, HOUR),
        maintenance("under-way", now - HOUR, HOUR + ends_in),
        maintenance("over", now - 3 * HOUR, HOUR),
        request("second", "ml/train", resources="gpus:4"),
        request(
            "nightly", "batch/night", resources="cpus:500", hold=True, duration=HOUR
        ),
        request("elastic", "web", resources="mem:4096", count=100, min_count=4),
        request("mpi", "web", parts=parts),
        request("later", "web", not_before=now + ends_in),
        request(LONG, LONG, resources="disk:1"),
    ]


def large() -> list[Json]:
    """500 racks, the first with 40 agents, and names that begin many others and come after them."""
    numbers = [*range(10, 200), 1]
    racks = [1] * 40 + list(range(2, 501))
    named = [f"node-{n}" for n in numbers]
    named += [f"spare-{n}" for n in range(len(racks) - len(named))]
    return [
        framework("f", "ml"),
        *(
            agent(name, "cpus:2", attributes=f"rack:R{rack}")
            for name, rack in zip(named, racks, strict=True)
        ),
        *(
            {
                "call": "add_task",
                "agent": f"node-{n}",
                **task(f"task-{n}", "ml", "cpus:1"),
            }
            for n in numbers
        ),
        *(request(f"job-{n}", "ml", resources="cpus:3") for n in numbers),
        request("offered", "ml"),
    ]
