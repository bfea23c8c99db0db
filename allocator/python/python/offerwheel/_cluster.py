"""One method for each call, written once for the embedded allocator and the client."""

import builtins
import json
import numbers
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from typing import Any, Literal, Unpack, cast, overload

import msgspec

from . import arguments, replies
from ._errors import InvalidError
from ._events import Event, Offer
from .arguments import Names, Resources, Scope

Json = dict[str, Any]

_FORMAT_VERSION = 3

_LISTED: dict[str, Any] = {
    "agents": list[replies.Agent],
    "frameworks": list[replies.Framework],
    "roles": list[replies.Role],
    "requests": list[replies.Request],
    "holds": list[replies.Request],
    "offers": list[Offer],
    "tasks": list[replies.Task],
    "filters": list[replies.Filter],
}


class Cluster(ABC):
    """What `Allocator` and `Client` have in common. Write a scheduler against this.

    Each method is the call of that name in the manual's `calls.md`, which says what its fields mean.
    Times and durations are in seconds. Any number of threads may use one object.
    """

    @abstractmethod
    def _send(self, line: str, *, is_question: bool) -> Json:
        """Makes one call and gives its reply, or raises its error."""

    @abstractmethod
    def events(self, framework: str, *, tick: float | None = None) -> Generator[Event, None, None]:
        """The framework's events as they happen, and a `Tick` every `tick` seconds.

        The first `next` activates the framework, and closing the generator deactivates it.
        It ends when the framework is removed.
        """

    def _call(self, call: str, /, **fields: object) -> Json:
        return self._send(_encode(call, fields), is_question=False)

    def _ask(self, call: str, /, **fields: object) -> Json:
        return self._send(_encode(call, fields), is_question=True)

    # Starting

    def begin(self, *, first_offer: int | None = None) -> None:
        """Sets the number of the first offer. It must come before any other change."""
        self._call("begin", version=_FORMAT_VERSION, first_offer=first_offer)

    def configure(self, **settings: Unpack[arguments.Settings]) -> None:
        """Changes the settings that are named. `None` gives one its default."""
        self._call("configure", **settings)

    def config(self) -> arguments.Settings:
        """Every setting, as `configure` takes them."""
        return cast(arguments.Settings, self._ask("config")["config"])

    def recover(
        self, expected_agents: int, *, fraction: float | None = None, timeout: float | None = None
    ) -> None:
        """Has requests and quota wait until the agents are back after a restart."""
        self._call("recover", expected_agents=expected_agents, fraction=fraction, timeout=timeout)

    # Agents

    def add_agent(
        self,
        agent: str,
        resources: Resources,
        *,
        attributes: str | None = None,
        devices: Mapping[str, Sequence[arguments.Device]] | None = None,
        region: str | None = None,
        tasks: Sequence[arguments.RunningTask] | None = None,
        taints: Names | None = None,
        overcommitted: bool | None = None,
    ) -> None:
        """Adds a machine, with the tasks that run on it. Repeating that changes nothing."""
        self._call(
            "add_agent",
            agent=agent,
            resources=resources,
            attributes=attributes,
            devices=devices,
            region=region,
            tasks=tasks,
            taints=taints,
            overcommitted=overcommitted,
        )

    def add_task(self, agent: str, **task: Unpack[arguments.RunningTask]) -> None:
        """Reports a task that is already running."""
        self._call("add_task", agent=agent, **task)

    def update_agent(
        self,
        agent: str,
        *,
        resources: Resources | None = None,
        attributes: str | None = None,
        devices: Mapping[str, Sequence[arguments.Device]] | None = None,
        taints: Names | None = None,
    ) -> None:
        """Replaces the fields that are given."""
        self._call(
            "update_agent",
            agent=agent,
            resources=resources,
            attributes=attributes,
            devices=devices,
            taints=taints,
        )

    def remove_agent(self, agent: str) -> None:
        """Removes an agent, and ends its tasks."""
        self._call("remove_agent", agent=agent)

    def activate_agent(self, agent: str) -> None:
        """Has an agent offered again."""
        self._call("activate_agent", agent=agent)

    def deactivate_agent(self, agent: str) -> None:
        """Stops offering an agent. Its tasks stay."""
        self._call("deactivate_agent", agent=agent)

    def operate(self, agent: str, operations: Sequence[arguments.Operation]) -> None:
        """Changes an agent's reservations and volumes."""
        self._call("operate", agent=agent, operations=operations)

    def set_pool(self, resources: Resources) -> None:
        """Replaces the amounts that belong to no agent, such as licences."""
        self._call("set_pool", resources=resources)

    def pool(self) -> replies.Pool:
        """The pool, and how much of it is used."""
        return msgspec.convert(self._ask("pool")["pool"], replies.Pool)

    # Frameworks and roles

    def add_framework(
        self, framework: str, roles: Names, **options: Unpack[arguments.FrameworkOptions]
    ) -> None:
        """Adds a scheduler. Repeating that changes nothing."""
        self._call("add_framework", framework=framework, roles=roles, **options)

    def update_framework(
        self, framework: str, roles: Names, **options: Unpack[arguments.FrameworkOptions]
    ) -> None:
        """Replaces every field of a framework."""
        self._call("update_framework", framework=framework, roles=roles, **options)

    def remove_framework(self, framework: str) -> None:
        """Removes a framework, and ends its tasks and its stream."""
        self._call("remove_framework", framework=framework)

    def activate_framework(self, framework: str) -> None:
        """Has a framework get offers again."""
        self._call("activate_framework", framework=framework)

    def deactivate_framework(self, framework: str) -> None:
        """Rescinds a framework's offers, and makes it no more. Its tasks stay."""
        self._call("deactivate_framework", framework=framework)

    def suppress(self, framework: str, roles: Names | None = None) -> None:
        """Stops offers for these of its roles, or for all."""
        self._call("suppress", framework=framework, roles=roles)

    def revive(self, framework: str, roles: Names | None = None) -> None:
        """Undoes `suppress`, and ends the filters."""
        self._call("revive", framework=framework, roles=roles)

    def set_weight(self, role: str, weight: float) -> None:
        """Sets a role's weight among its siblings."""
        self._call("set_weight", role=role, weight=weight)

    def set_quota(self, role: str, **quota: Unpack[arguments.Quota]) -> None:
        """Replaces a role's whole quota."""
        self._call("set_quota", role=role, **quota)

    def set_policy(self, roles: Mapping[str, arguments.RolePolicy]) -> None:
        """Replaces all weights, tiers and quota."""
        self._call("set_policy", roles=roles)

    def set_past_use(self, role: str, past_use: Resources) -> None:
        """Replaces the past use of a role's own members."""
        self._call("set_past_use", role=role, past_use=past_use)

    def past_use(self) -> dict[str, str]:
        """The past use of each role whose own members have any."""
        return msgspec.convert(self._ask("past_use")["past_use"], dict[str, str])

    # Offers and tasks

    def allocate(self) -> replies.Cycle:
        """Runs a cycle. A program that reads `events` never needs to."""
        return msgspec.convert(self._call("allocate"), replies.Cycle)

    def request(
        self, framework: str, role: str, request: str, **fields: Unpack[arguments.Request]
    ) -> None:
        """Asks for tasks, in place of any request of that name. A `count` of 0 withdraws it."""
        self._call("request", framework=framework, role=role, request=request, **fields)

    def launch(self, offers: Sequence[int]) -> builtins.list[replies.Launched]:
        """Accepts offers exactly as they are filled, all or none."""
        tasks = self._call("launch", offers=offers)["tasks"]
        return msgspec.convert(tasks, builtins.list[replies.Launched])

    def decline(self, offer: int, refuse_seconds: float | None = None) -> None:
        """Gives an offer back, and filters the like of it for a while."""
        self._call("decline", offer=offer, refuse_seconds=refuse_seconds)

    def accept(
        self,
        offer: int,
        tasks: Sequence[arguments.NewTask] | None = None,
        *,
        operations: Sequence[arguments.Operation] | None = None,
        refuse_seconds: float | None = None,
    ) -> dict[str, replies.DeviceIds]:
        """Starts tasks and declines the rest. It gives the devices of each task that has any."""
        reply = self._call(
            "accept", offer=offer, tasks=tasks, operations=operations, refuse_seconds=refuse_seconds
        )
        return _devices(reply)

    def accept_all(self, accepts: Sequence[arguments.Accept]) -> dict[str, replies.DeviceIds]:
        """Accepts several offers, all or none."""
        return _devices(self._call("accept_all", accepts=accepts))

    def release(self, task: str) -> None:
        """Frees the resources of a task that has ended."""
        self._call("release", task=task)

    def resize(self, task: str, resources: Resources) -> replies.DeviceIds:
        """Changes a task's resources in place, and gives the devices that it then has."""
        return _devices(self._call("resize", task=task, resources=resources)).get(task, {})

    def set_duration(self, task: str, duration: float | None = None) -> None:
        """Says how long a task is expected to run, from its start."""
        self._call("set_duration", task=task, duration=duration)

    # Maintenance

    def set_maintenance(self, agent: str, start: float, duration: float | None = None) -> None:
        """Sets an agent's maintenance window."""
        self._call("set_maintenance", agent=agent, start=start, duration=duration)

    def clear_maintenance(self, agent: str) -> None:
        """Removes an agent's maintenance window."""
        self._call("clear_maintenance", agent=agent)

    def answer_inverse_offer(
        self, agent: str, framework: str, *, accept: bool, refuse_seconds: float | None = None
    ) -> None:
        """Says whether the framework will have left the agent in time."""
        self._call(
            "answer_inverse_offer",
            agent=agent,
            framework=framework,
            accept=accept,
            refuse_seconds=refuse_seconds,
        )

    def maintenance(self, agent: str | None = None) -> builtins.list[replies.Maintenance]:
        """The window of one agent, or of all."""
        windows = self._ask("maintenance", agent=agent)["maintenance"]
        return msgspec.convert(windows, builtins.list[replies.Maintenance])

    # Reclaim

    def reclaim(self, *, commit: bool = False) -> builtins.list[replies.Advice]:
        """Names tasks whose end would make room for requests, and may commit to all of that."""
        send = self._call if commit else self._ask
        return _advice(send("reclaim", commit=commit))

    def commit(
        self, framework: str, role: str, request: str, tasks: Names | None = None
    ) -> builtins.list[replies.Advice]:
        """Commits to the advice for one request, unless it names others than `tasks` by now."""
        reply = self._call("commit", framework=framework, role=role, request=request, tasks=tasks)
        return _advice(reply)

    def set_ending(self, task: str, ending: bool = True) -> None:
        """Says whether a task is about to end."""
        self._call("set_ending", task=task, ending=ending)

    # Questions

    @overload
    def explain(self, framework: str, role: str) -> replies.Census: ...
    @overload
    def explain(self, framework: str, role: str, *, agent: str) -> replies.Explanation: ...
    @overload
    def explain(self, framework: str, role: str, *, request: str) -> replies.Explanation: ...

    def explain(
        self, framework: str, role: str, *, agent: str | None = None, request: str | None = None
    ) -> replies.Census | replies.Explanation:
        """Why a request waits, or why one agent or each of them is not offered."""
        reply = self._ask("explain", framework=framework, role=role, agent=agent, request=request)
        if agent is None and request is None:
            return msgspec.convert(reply["explain"], replies.Census)
        return msgspec.convert(reply["explain"], replies.Explanation)

    def stats(self) -> replies.Stats:
        """How many there are of each kind of thing."""
        return msgspec.convert(self._ask("stats")["stats"], replies.Stats)

    @overload
    def list(
        self, what: Literal["agents"], **scope: Unpack[Scope]
    ) -> builtins.list[replies.Agent]: ...
    @overload
    def list(
        self, what: Literal["frameworks"], **scope: Unpack[Scope]
    ) -> builtins.list[replies.Framework]: ...
    @overload
    def list(
        self, what: Literal["roles"], **scope: Unpack[Scope]
    ) -> builtins.list[replies.Role]: ...
    @overload
    def list(
        self, what: Literal["requests", "holds"], **scope: Unpack[Scope]
    ) -> builtins.list[replies.Request]: ...
    @overload
    def list(self, what: Literal["offers"], **scope: Unpack[Scope]) -> builtins.list[Offer]: ...
    @overload
    def list(
        self, what: Literal["tasks"], **scope: Unpack[Scope]
    ) -> builtins.list[replies.Task]: ...
    @overload
    def list(
        self, what: Literal["filters"], **scope: Unpack[Scope]
    ) -> builtins.list[replies.Filter]: ...

    def list(self, what: str, **scope: Unpack[Scope]) -> builtins.list[Any]:
        """All the items of one kind, from as many pages as that takes."""
        items: builtins.list[Any] = []
        after = None
        while True:
            page = self._ask("list", what=what, after=after, **scope)
            items += msgspec.convert(page["list"], _LISTED[what])
            if (after := page.get("next")) is None:
                return items


def _encode(call: str, fields: Json) -> str:
    # msgspec would write an infinite number as `null`, which means the default.
    try:
        return json.dumps({"call": call, **fields}, allow_nan=False, default=_as_builtin)
    except (TypeError, ValueError) as error:
        raise InvalidError("invalid_call", f"{call}: {error}") from None


def _as_builtin(value: object) -> object:
    """Lets a call take any mapping or sequence, and the numbers of libraries such as NumPy."""
    match value:
        case Mapping():
            return dict(value)
        case Sequence() if not isinstance(value, bytes | bytearray):
            return list(value)
        case numbers.Integral():
            return int(value)
        case numbers.Real():
            return float(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def _devices(reply: Json) -> dict[str, replies.DeviceIds]:
    return msgspec.convert(reply.get("devices", {}), dict[str, replies.DeviceIds])


def _advice(reply: Json) -> list[replies.Advice]:
    return msgspec.convert(reply["reclaim"], list[replies.Advice])
