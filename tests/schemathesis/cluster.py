"""A small cluster on the service under test, so that generated calls can succeed."""

import json
import os
import urllib.request
import zlib
from typing import Any

Json = dict[str, Any]

MEMBER = {"framework": "jobs", "role": "ml"}
CLUSTER: list[Json] = [
    {"call": "set_policy", "roles": {"ml": {"guarantees": "gpus:4"}}},
    {"call": "add_framework", "framework": "web", "roles": ["ml", "eng"]},
    {"call": "add_framework", "framework": "jobs", "roles": ["ml"], "on_request": True},
    {"call": "add_agent", "agent": "a1", "resources": "cpus:8;cpus(ml):2;gpus:4"},
    {"call": "add_agent", "agent": "a2", "resources": "cpus:8"},
    {
        "call": "add_task",
        "agent": "a1",
        "task": "t1",
        "framework": "web",
        "role": "eng",
        "resources": "gpus:4",
    },
    {"call": "request", **MEMBER, "request": "r1", "resources": "gpus:2", "count": 1},
    {"call": "request", **MEMBER, "request": "r2", "resources": "cpus:1", "count": 1},
    {"call": "set_maintenance", "agent": "a1", "start": 4e9},
    {"call": "allocate"},
]

# What stands in for a generated string, by the key that it is under.
KNOWN = {
    "agent": ["a1", "a1", "a2", "a3"],
    "framework": ["jobs", "jobs", "web", "web", "new"],
    "role": ["ml"],
    "roles": ["ml"],
    "suppressed": ["ml"],
    "task": ["t1", "t2"],
    "request": ["r1"],
    "resources": ["cpus:1", "cpus:1", "gpus:1", "cpus(ml):1"],
    "guarantees": ["gpus:1"],
    "limits": ["gpus:8"],
    "past_use": ["gpus:2"],
    "min_allocatable": ["cpus:1"],
    "attributes": ["rack:r1"],
    "duration": ["1s"],
}


def fetch(path: str, body: str | None = None) -> str:
    headers = {
        "Authorization": f"Bearer {os.environ['OFFERWHEEL_TOKEN']}",
        "Content-Type": "application/x-ndjson",
    }
    data = None if body is None else body.encode()
    request = urllib.request.Request(os.environ["OFFERWHEEL_URL"] + path, data, headers)
    with urllib.request.urlopen(request, timeout=60) as response:
        return str(response.read().decode())


def send(*calls: Json) -> list[Json]:
    replies = fetch("/v1/calls", "".join(f"{json.dumps(call)}\n" for call in calls))
    return [json.loads(line) for line in replies.split("\n") if line]


def listed(what: str) -> list[Json]:
    return list(send({"call": "list", "what": what})[0]["list"])


def reset() -> None:
    """Undoes what earlier calls have done, and sets the cluster up again."""
    settings = dict.fromkeys(send({"call": "config"})[0]["config"])
    calls: list[Json] = [{"call": "configure", **settings}]
    for kind in ("framework", "agent"):
        calls += [
            {"call": f"remove_{kind}", kind: it[kind]} for it in listed(f"{kind}s")
        ]
    calls += [
        {"call": "set_pool", "resources": ""},
        {"call": "recover", "expected_agents": 0},
    ]
    failures = [reply for reply in send(*calls, *CLUSTER) if "error" in reply]
    assert not failures, failures


def with_known_names(value: Any, salt: str, key: str = "") -> Any:
    """Points most names at the cluster. `salt` decides which, so a case repeats alike."""
    roll = zlib.crc32(f"{salt}{key}{value!r}".encode())
    if isinstance(value, dict):
        return {k: with_known_names(v, salt, k) for k, v in value.items()}
    if isinstance(value, list):
        return [with_known_names(item, salt, key) for item in value]
    if roll % 11 == 0:
        return value
    if key in KNOWN and isinstance(value, str) and value:
        return KNOWN[key][roll % len(KNOWN[key])]
    if key in ("offer", "offers") and type(value) is int and value >= 0:
        offers = listed("offers")
        return offers[roll % len(offers)]["offer"] if offers else value
    return value
