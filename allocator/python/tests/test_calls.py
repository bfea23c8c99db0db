"""Each call, reply and error, alike on the embedded allocator and on the service."""

import inspect
import json
import math
import pickle
import time
import typing
from fractions import Fraction
from types import MappingProxyType

import msgspec
import pytest

import offerwheel
from offerwheel import Allocator, Cluster, FreeDevice, arguments, replies


def methods():
    return {name for name in vars(Cluster) if not name.startswith("_")} - {"events"}


def test_every_call_of_the_service_is_a_method_with_all_its_fields(service):
    document = json.loads(service.get(0, "/v1/openapi.json"))
    schemas = document["components"]["schemas"]
    fields = {
        name: schemas[path.rpartition("/")[2]]["properties"].keys() - {"call"}
        for name, path in schemas["Call"]["discriminator"]["mapping"].items()
    }
    assert fields.keys() == methods()

    # The package fills these in itself.
    fields["begin"] -= {"version"}
    fields["list"] -= {"limit", "after"}
    for name, expected in fields.items():
        _, *parameters = inspect.signature(getattr(Cluster, name)).parameters.values()
        found = set()
        for parameter in parameters:
            if parameter.kind is parameter.VAR_KEYWORD:
                found |= typing.get_type_hints(*typing.get_args(parameter.annotation)).keys()
            else:
                found.add(parameter.name)
        assert found == expected, name


@pytest.fixture
def lossless(monkeypatch):
    """Fails on a key of a reply for which its class has no field."""
    convert = msgspec.convert

    def check(kept, sent):
        if isinstance(sent, dict):
            assert sent.keys() <= kept.keys()
            for key, value in sent.items():
                check(kept[key], value)
        elif isinstance(sent, list):
            for pair in zip(kept, sent, strict=True):
                check(*pair)

    def checked(sent, kind):
        reply = convert(sent, kind)
        check(msgspec.to_builtins(reply), sent)
        return reply

    monkeypatch.setattr(msgspec, "convert", checked)


class Spy:
    def __init__(self, cluster):
        self.cluster = cluster
        self.called = set()

    def __getattr__(self, name):
        self.called.add(name)
        return getattr(self.cluster, name)


def offers_for(cluster, framework):
    """The service runs cycles of its own, so only the list is sure to have them."""
    cluster.allocate()
    return cluster.list("offers", framework=framework)


def test_every_method_does_its_call(cluster, lossless):
    cluster = Spy(cluster)
    for tour in (settings_tour, agents_tour, offers_tour, requests_tour, maintenance_tour):
        tour(cluster)
        for agent in cluster.list("agents"):
            cluster.remove_agent(agent.agent)
        for framework in cluster.list("frameworks"):
            cluster.remove_framework(framework.framework)
        assert (cluster.stats().agents, cluster.stats().frameworks) == (0, 0)
    assert cluster.called == methods()


def settings_tour(cluster):
    cluster.configure(seed=7, hold_after=False, usage_half_life=1e9)
    with pytest.raises(offerwheel.InvalidError, match="first call"):
        cluster.begin(first_offer=5)
    config = cluster.config()
    assert config.keys() == typing.get_type_hints(arguments.Settings).keys()
    assert (config["seed"], config["hold_after"]) == (7, False)
    cluster.configure(**config)
    cluster.configure(hold_after=None)
    assert cluster.config() == {**config, "hold_after": 86400}
    cluster.recover(0, fraction=0.5, timeout=1)

    cluster.set_policy({"lab": {"tier": 1, "limits": {"cpus": 9}}})
    cluster.set_weight("lab", 2)
    cluster.set_quota("lab", guarantees="cpus:1", lend=True)
    cluster.add_framework("f", ["lab"])
    [role] = cluster.list("roles", role="lab")
    assert (role.tier, role.weight, role.guarantees, role.limits) == (1, 2, "cpus:1", "")
    cluster.set_past_use("lab", "cpus:5")
    assert offerwheel.amount(cluster.past_use()["lab"], "cpus") == pytest.approx(5, abs=0.01)
    cluster.set_policy({})
    cluster.set_pool({"licences": 3})
    assert cluster.pool() == replies.Pool("licences:3", "")


def agents_tour(cluster):
    running = {"task": "t1", "framework": "f", "role": "eng", "resources": "cpus:1"}
    gpus = [{"id": "x", "attributes": "island:a"}, {"id": "y", "down": True}]
    cluster.add_agent("a", "cpus:4;gpus:2", devices={"gpus": gpus}, region="eu", tasks=[running])
    cluster.add_task("a", task="t2", framework="f", role="eng", resources="gpus:1", group="g")
    cluster.update_agent("a", attributes="rack:r1", taints=["old"])
    cluster.operate("a", [{"op": "reserve", "resources": "cpus(eng):1"}])
    cluster.deactivate_agent("a")
    [agent] = cluster.list("agents")
    assert (agent.active, agent.attributes, agent.taints) == (False, "rack:r1", ["old"])
    assert "cpus(eng):1" in agent.free
    assert agent.devices["gpus"][1] == replies.Device("y", size=1, free=0, down=True)
    cluster.activate_agent("a")
    assert cluster.list("agents")[0].active

    cluster.set_duration("t2", 60)
    cluster.set_ending("t2")
    cluster.release("t1")
    [task] = cluster.list("tasks")
    assert (task.duration, task.ending, task.devices) == (60, True, {"gpus": ["x"]})


def offers_tour(cluster):
    cluster.add_agent("a", "cpus:4;gpus:2")
    cluster.add_framework("f", ["eng"])
    [offer] = offers_for(cluster, "f")
    assert offer.devices == {"gpus": [FreeDevice("0", 1), FreeDevice("1", 1)]}
    assert cluster.accept(offer.offer, [{"task": "t1", "resources": "gpus:0.5"}]).keys() == {"t1"}
    assert len(cluster.resize("t1", "gpus:1")["gpus"]) == 1
    cluster.revive("f")
    [offer] = offers_for(cluster, "f")
    tasks = [{"task": "t2", "resources": "cpus:1"}]
    assert cluster.accept_all([{"offer": offer.offer, "tasks": tasks, "refuse_seconds": 0}]) == {}
    [offer] = offers_for(cluster, "f")
    cluster.decline(offer.offer, 3600)
    assert [it.resources for it in cluster.list("filters")] == ["cpus:3;gpus:1"]
    assert cluster.explain("f", "eng", agent="a").until > time.time()
    assert sum(cluster.explain("f", "eng").agents.values()) == 1

    racked = {"eng": [[{"attribute": "rack", "op": "exists"}]]}
    cluster.update_framework("f", ["eng"], constraints=racked, capabilities=["gpu"])
    cluster.suppress("f", ["eng"])
    cluster.deactivate_framework("f")
    [framework] = cluster.list("frameworks")
    assert (framework.active, framework.suppressed) == (False, ["eng"])
    assert framework.constraints == {"eng": [[replies.Constraint("rack", "exists")]]}
    cluster.activate_framework("f")
    assert cluster.list("frameworks")[0].active


def requests_tour(cluster):
    cluster.add_agent("a", "cpus:4;gpus:2", attributes="rack:r1")
    cluster.add_framework("f", ["eng"], on_request=True)
    part = {"part": "worker", "resources": "gpus:1", "count": 2}
    cluster.request("f", "eng", "low", parts=[part], within="rack", duration=600)
    [offer] = offers_for(cluster, "f")
    assert [(fill.part, fill.count, fill.gang_size) for fill in offer.fills] == [("worker", 2, 2)]
    launched = cluster.launch([offer.offer])
    assert sorted(task.devices["gpus"] for task in launched) == [["0"], ["1"]]

    cluster.request(
        "f",
        "eng",
        "high",
        resources="gpus:2",
        count=1,
        priority=1,
        hold=True,
        alternatives=[{"resources": "gpus:2"}, {"resources": "gpus:3", "duration": 5}],
        spread={"attribute": "rack", "at_most": 1},
    )
    assert offers_for(cluster, "f") == []
    [hold] = cluster.list("holds")
    assert cluster.list("requests") == [hold]
    assert cluster.explain("f", "eng", request="high").booked_agents == hold.agents == ["a"]
    [advice] = cluster.reclaim()
    assert sorted(advice.tasks) == sorted(task.task for task in launched)
    assert cluster.commit("f", "eng", "high", advice.tasks) == [advice]


def maintenance_tour(cluster):
    cluster.add_framework("f", ["eng"], on_request=True)
    running = {"task": "t", "framework": "f", "role": "eng", "resources": "cpus:1"}
    cluster.add_agent("a", "cpus:1", tasks=[running])
    cluster.set_maintenance("a", 4e9, 60)
    cluster.allocate()
    cluster.answer_inverse_offer("a", "f", accept=True)
    assert cluster.maintenance("a") == [
        replies.Maintenance("a", 4e9, [replies.Answer("f", True)], 60)
    ]
    cluster.clear_maintenance("a")
    assert cluster.maintenance() == []


@pytest.mark.parametrize(
    ("call", "kind", "code"),
    [
        (lambda it: it.decline(9), offerwheel.StaleError, "unknown_offer"),
        (lambda it: it.decline(-1), offerwheel.InvalidError, "invalid_argument"),
        (lambda it: it.decline("9"), offerwheel.InvalidError, "invalid_call"),
        (lambda it: it.decline(9, -1), offerwheel.InvalidError, "invalid_argument"),
        (lambda it: it.decline(9, math.nan), offerwheel.InvalidError, "invalid_call"),
        (lambda it: it.configure(hold_after=math.inf), offerwheel.InvalidError, "invalid_call"),
        (lambda it: it.configure(hold_afer=1), offerwheel.InvalidError, "invalid_call"),
        (lambda it: it.add_agent("a", object()), offerwheel.InvalidError, "invalid_call"),
        (lambda it: it.add_agent("a", "cpus"), offerwheel.InvalidError, "invalid_resources"),
        (lambda it: it.list("things"), offerwheel.InvalidError, "invalid_call"),
        (lambda it: next(it.events("nobody")), offerwheel.StaleError, "unknown_framework"),
        (
            lambda it: [it.add_agent("a", size) for size in ("cpus:1", "cpus:2")],
            offerwheel.DuplicateError,
            "duplicate_agent",
        ),
    ],
)
def test_a_bad_call_raises(cluster, call, kind, code):
    with pytest.raises(kind) as raised:
        call(cluster)
    assert pickle.loads(pickle.dumps(raised.value)).code == code


def test_arguments_may_be_any_mapping_number_or_text(cluster):
    name = 'nœud \n"1" & ?'
    cluster.add_agent(name, MappingProxyType({"cpus": Fraction(1, 2)}))
    assert [(it.agent, it.resources) for it in cluster.list("agents")] == [(name, "cpus:0.5")]


def test_a_list_has_all_its_pages():
    cluster = Allocator()
    names = {f"agent-{number}" for number in range(2_500)}
    for name in names:
        cluster.add_agent(name, "cpus:1")
    assert sorted(agent.agent for agent in cluster.list("agents")) == sorted(names)
