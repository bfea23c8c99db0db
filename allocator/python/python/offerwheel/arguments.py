"""The types of the calls' nested arguments. They are plain dictionaries, as in the JSON calls."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Required, TypedDict

Resources = str | Mapping[str, float] | Sequence[Mapping[str, Any]]
"""`"cpus:4;gpus:1"`, `{"cpus": 4, "gpus": 1}`, or a list in Mesos's JSON form."""

Names = list[str] | tuple[str, ...]
"""Not any sequence, since a single string would pass for one."""

Off = Literal[False]


class Constraint(TypedDict, total=False):
    attribute: Required[str]
    op: Required[Literal["exists", "equals", "matches", "not_exists", "not_equals", "not_matches"]]
    value: str


Constraints = Sequence[Sequence[Constraint]]
"""Groups of tests. An agent must pass all the tests of any one group."""


class Device(TypedDict, total=False):
    id: Required[str]
    size: float
    attributes: str
    down: bool


class DeviceChoice(TypedDict, total=False):
    constraints: Constraints
    same: str


class Operation(TypedDict):
    op: Literal["reserve", "unreserve", "create_volume", "destroy_volume"]
    resources: Resources


class TaskOptions(TypedDict, total=False):
    preemptible: bool
    group: str
    devices: Mapping[str, Names]
    priority: int
    duration: float
    request: str
    part: str


class NewTask(TaskOptions):
    task: str
    resources: Resources


class RunningTask(NewTask, total=False):
    framework: Required[str]
    role: Required[str]
    started: float


class Accept(TypedDict, total=False):
    offer: Required[int]
    operations: Sequence[Operation]
    tasks: Sequence[NewTask]
    refuse_seconds: float


class FrameworkOptions(TypedDict, total=False):
    suppressed: Names
    capabilities: Sequence[Literal["gpu", "revocable", "shared", "remote"]]
    min_allocatable: Mapping[str, Sequence[Resources]]
    constraints: Mapping[str, Constraints]
    on_request: bool
    tolerates: Names


class Quota(TypedDict, total=False):
    guarantees: Resources
    limits: Resources
    lend: bool


class RolePolicy(Quota, total=False):
    weight: float
    tier: int


class Part(TypedDict, total=False):
    part: Required[str]
    resources: Required[Resources]
    count: Required[int]
    min_count: int
    constraints: Constraints
    devices: Mapping[str, DeviceChoice]


class Alternative(TypedDict, total=False):
    resources: Resources
    constraints: Constraints
    devices: Mapping[str, DeviceChoice]
    duration: float


class Spread(TypedDict, total=False):
    attribute: Required[str]
    at_most: int


class Request(TypedDict, total=False):
    """It has either `resources` and `count`, or `parts`."""

    resources: Resources
    count: int
    parts: Sequence[Part]
    min_count: int
    gang: bool
    hold: bool
    preemptible: bool
    may_preempt: bool
    not_before: float
    constraints: Constraints
    devices: Mapping[str, DeviceChoice]
    alternatives: Sequence[Alternative]
    priority: int
    within: str
    near: Names
    spread: Spread
    tolerates: Names
    duration: float


class Settings(TypedDict, total=False):
    """`None` gives a setting its default, and `False` turns it off."""

    agent_order: Literal["least_waste", "shuffled", "name", "pack", "spread"] | None
    seed: int | None
    min_allocatable: Sequence[Resources] | None
    fairness: Literal["drf", "hdrf"] | None
    fairness_exclude: Names | None
    filter_gpu_agents: bool | None
    region: str | None
    offer_timeout: float | Off | None
    hold_after: float | Off | None
    hold_grace: float | None
    hold_timeout: float | Off | None
    device_names: Names | None
    topology: Names | None
    avoid_unused: Names | None
    max_holds: int | Off | None
    backfill_order: Literal["fair", "shortest"] | None
    usage_half_life: float | Off | None
    reclaim_for: Sequence[Literal["guarantee", "fairness", "priority"]] | None
    min_runtime: float | None
    ending_timeout: float | Off | None


class Scope(TypedDict, total=False):
    """Keeps the items of a list that name these."""

    framework: str
    role: str
    agent: str
