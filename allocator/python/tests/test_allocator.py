"""What only the embedded allocator has."""

import math
import tomllib
from importlib.metadata import version

import pytest

import offerwheel
from group import ROOT
from offerwheel import Allocator, Cluster, Reopened, TaskEventsLost, _allocator


def with_offers(*agents):
    cluster = Allocator(clock=lambda: 0)
    cluster.add_framework("f", ["eng"])
    for number, resources in enumerate(agents):
        cluster.add_agent(f"a{number}", resources)
    return cluster, cluster.allocate().offers


def test_native_offers_equal_those_read_from_json():
    cluster, offers = with_offers("cpus:1", "cpus:1", "cpus:2;gpus:1.5", "cpus:1;ports:[1-9]")
    assert len(offers) == 4
    assert offers == sorted(cluster.list("offers"), key=lambda offer: offer.offer)


@pytest.mark.parametrize("seconds", [None, 0, 0.0001, 4.001, 4.5, 7, 1e30])
def test_the_native_decline_equals_the_call(seconds):
    saves = set()
    for decline in (Allocator.decline, Cluster.decline):
        cluster, [offer] = with_offers("cpus:1")
        decline(cluster, offer.offer, seconds)
        saves.add(cluster.save())
    assert len(saves) == 1


def test_a_cycle_has_what_the_call_replies():
    cluster, [offer] = with_offers("cpus:1")
    cluster.add_framework("g", ["ops"], on_request=True)
    for agent in ("b", "c", "d"):
        task = {"task": agent, "framework": "g", "role": "ops", "resources": "cpus:1"}
        cluster.add_agent(agent, "cpus:1", tasks=[task])
    cluster.set_maintenance("b", 100)
    cluster.allocate()
    cluster.clear_maintenance("b")
    cluster.set_maintenance("c", 100)
    cluster.remove_agent(offer.agent)
    cluster.remove_agent("d")
    for agent in ("e", "f", "g"):
        cluster.add_agent(agent, "cpus:1", taints=["kept"] if agent == "f" else [])
    cluster.request("g", "ops", "r", resources="cpus:1", count=3, tolerates=["kept"])

    twin = Allocator.restore(cluster.save(), clock=lambda: 0)
    cycle = cluster.allocate()
    assert all(getattr(cycle, field) for field in cycle.__struct_fields__)
    assert cycle == Cluster.allocate(twin)


def test_a_backup_of_the_service_can_be_restored(service):
    service.client().add_agent("a", "cpus:1")
    assert Allocator.restore(service.get(0, "/v1/backup")).stats().agents == 1


def test_a_damaged_save_is_refused():
    with pytest.raises(offerwheel.InvalidError, match="invalid_save"):
        Allocator.restore(Allocator().save()[:-1])


def test_a_clock_must_give_a_time():
    with pytest.raises(ValueError, match="the clock"):
        Allocator(clock=lambda: math.nan).stats()


def test_next_wake_is_when_a_filter_ends():
    cluster, [offer] = with_offers("cpus:1")
    cluster.decline(offer.offer, 60)
    cluster.allocate()
    assert cluster.next_wake() == 60


def test_a_stream_that_falls_behind_starts_over(monkeypatch):
    monkeypatch.setattr(_allocator, "MAX_UNREAD_EVENTS", 4)
    cluster, [offer] = with_offers("cpus:1")
    events = cluster.events("f")
    assert next(events) == offer
    for _ in range(6):
        cluster.decline(offer.offer, 0)
        [offer] = cluster.allocate().offers
    assert [next(events), next(events)] == [Reopened(), offer]


def test_a_stream_is_told_of_task_events_from_before_it_opened():
    cluster, [offer] = with_offers("cpus:1")
    cluster.accept(offer.offer, [{"task": "t", "resources": "cpus:1"}])
    cluster.remove_agent(offer.agent)
    cluster.allocate()
    for each in (Allocator.restore(cluster.save()), cluster):
        assert next(each.events("f", tick=1)) == TaskEventsLost("f")


def test_the_package_has_the_version_of_the_crates():
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text())
    assert version("offerwheel") == manifest["workspace"]["package"]["version"]
