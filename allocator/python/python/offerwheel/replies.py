"""What calls return. Fields have the names of the JSON replies, and resources are in the text form."""

from msgspec import Struct, field

from ._events import InverseOffer, InverseRescind, Offer, TaskEvent

DeviceIds = dict[str, list[str]]
"""The ids of a task's devices, by resource name."""


class Cycle(Struct, frozen=True):
    """What one cycle has to tell."""

    offers: list[Offer]
    inverse_offers: list[InverseOffer] = field(default_factory=list)
    rescinded: list[int] = field(default_factory=list)
    inverse_rescinded: list[InverseRescind] = field(default_factory=list)
    task_events: list[TaskEvent] = field(default_factory=list)


class Launched(Struct, frozen=True):
    """A task that `launch` has started."""

    task: str
    agent: str
    offer: int
    request: str
    resources: str
    part: str | None = None
    alternative: int | None = None
    devices: DeviceIds = field(default_factory=dict)


class Advice(Struct, frozen=True):
    """The end of `tasks` would make room on `agent` for `count` of a request's tasks."""

    framework: str
    role: str
    request: str
    agent: str
    tasks: list[str]
    count: int
    reason: str
    part: str | None = None
    alternative: int | None = None


class Explanation(Struct, frozen=True):
    """Why an agent is not offered, or a request is not served."""

    reason: str
    message: str
    cause: str | None = None
    role: str | None = None
    resource: str | None = None
    shortfall: float | None = None
    until: float | None = None
    expected_start: float | None = None
    booked_agents: list[str] = field(default_factory=list)


class Census(Struct, frozen=True):
    """How many agents there are with each reason."""

    agents: dict[str, int]
    message: str


class Window(Struct, frozen=True):
    start: float
    duration: float | None = None


class Answer(Struct, frozen=True):
    framework: str
    accept: bool


class Maintenance(Struct, frozen=True):
    """An agent's window, with each framework's latest answer."""

    agent: str
    start: float
    answers: list[Answer]
    duration: float | None = None


class Pool(Struct, frozen=True):
    resources: str
    used: str


class Stats(Struct, frozen=True):
    agents: int
    frameworks: int
    roles: int
    offers: int
    tasks: int
    filters: int
    timers: int
    members: int
    requests: int
    holds: int
    inverse_offers: int
    resource_names: int


class Device(Struct, frozen=True):
    id: str
    size: float
    free: float
    attributes: str = ""
    down: bool = False


class Agent(Struct, frozen=True):
    agent: str
    resources: str
    free: str
    active: bool
    attributes: str = ""
    region: str | None = None
    taints: list[str] = field(default_factory=list)
    devices: dict[str, list[Device]] = field(default_factory=dict)
    maintenance: Window | None = None


class Constraint(Struct, frozen=True):
    attribute: str
    op: str
    value: str | None = None


class Framework(Struct, frozen=True):
    framework: str
    roles: list[str]
    active: bool
    on_request: bool
    suppressed: list[str] = field(default_factory=list)
    capabilities: list[str] = field(default_factory=list)
    min_allocatable: dict[str, list[str]] = field(default_factory=dict)
    constraints: dict[str, list[list[Constraint]]] = field(default_factory=dict)
    tolerates: list[str] = field(default_factory=list)


class Role(Struct, frozen=True):
    role: str
    weight: float
    guarantees: str
    limits: str
    lend: bool
    share: float
    held: str
    consumed: str
    past_use: str
    tier: int = 0
    resource_seconds: dict[str, float] = field(default_factory=dict)


class DeviceChoice(Struct, frozen=True):
    constraints: list[list[Constraint]] = field(default_factory=list)
    same: str | None = None


class Part(Struct, frozen=True):
    part: str
    resources: str
    count: int
    min_count: int | None = None
    constraints: list[list[Constraint]] = field(default_factory=list)
    devices: dict[str, DeviceChoice] = field(default_factory=dict)


class Alternative(Struct, frozen=True):
    resources: str | None = None
    constraints: list[list[Constraint]] | None = None
    devices: dict[str, DeviceChoice] | None = None
    duration: float | None = None


class Spread(Struct, frozen=True):
    attribute: str
    at_most: int | None = None


class Request(Struct, frozen=True):
    """A request, with the counts that have yet to be accepted."""

    framework: str
    role: str
    request: str
    gang: bool
    priority: int
    on_offer: int
    resources: str | None = None
    count: int | None = None
    parts: list[Part] = field(default_factory=list)
    min_count: int | None = None
    alternatives: list[Alternative] = field(default_factory=list)
    hold: bool | None = None
    preemptible: bool = True
    may_preempt: bool = True
    constraints: list[list[Constraint]] = field(default_factory=list)
    devices: dict[str, DeviceChoice] = field(default_factory=dict)
    within: str | None = None
    near: list[str] = field(default_factory=list)
    spread: Spread | None = None
    tolerates: list[str] = field(default_factory=list)
    duration: float | None = None
    not_before: float | None = None
    waiting_since: float | None = None
    holding_since: float | None = None
    pinned: bool = False
    agents: list[str] = field(default_factory=list)
    expected_start: float | None = None


class Task(Struct, frozen=True):
    task: str
    agent: str
    framework: str
    role: str
    resources: str
    started: float
    preemptible: bool
    priority: int
    ending: bool
    group: str | None = None
    request: str | None = None
    part: str | None = None
    duration: float | None = None
    devices: DeviceIds = field(default_factory=dict)


class Filter(Struct, frozen=True):
    framework: str
    role: str
    agent: str
    resources: str
    until: float
