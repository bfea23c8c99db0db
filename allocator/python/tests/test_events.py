"""Streams, alike on the embedded allocator and on the service."""

from contextlib import closing

import pytest

from background import in_background
from group import PATIENCE, eventually
from offerwheel import (
    InverseOffer,
    InverseRescind,
    Offer,
    ReplacedError,
    Rescind,
    TaskEnded,
    Tick,
    _events,
)

# It needs escaping in an address.
NAME = "web & more/ü"


def next_news(events):
    """The next event but for ticks, which keep a missing one from hanging the test."""
    return eventually(lambda: not isinstance(event := next(events), Tick) and event)


@pytest.fixture
def events(cluster):
    cluster.add_framework(NAME, ["eng"])
    with closing(cluster.events(NAME, tick=0.01)) as events:
        assert next(events) == Tick()
        yield events


def test_a_stream_tells_of_offers_maintenance_and_tasks(cluster, events):
    cluster.add_agent("a", "cpus:2")
    offer = next_news(events)
    assert offer == Offer(offer.offer, "a", NAME, "eng", "cpus:2")
    cluster.deactivate_agent("a")
    assert next_news(events) == Rescind(offer.offer)

    cluster.activate_agent("a")
    cluster.accept(next_news(events).offer, [{"task": "t", "resources": "cpus:2"}])
    cluster.set_maintenance("a", 4e9)
    assert next_news(events) == InverseOffer("a", NAME, 4e9)
    cluster.clear_maintenance("a")
    assert next_news(events) == InverseRescind("a", NAME)

    cluster.remove_agent("a")
    assert next_news(events) == TaskEnded(NAME, "t", "agent_removed")


def test_a_declined_offer_comes_again_when_its_filter_ends(cluster, events):
    cluster.add_agent("a", "cpus:2")
    first = next_news(events)
    cluster.decline(first.offer, 0.05)
    assert next_news(events).offer > first.offer


def test_a_stream_begins_with_the_offers_that_stand(cluster):
    cluster.add_framework(NAME, ["eng"])
    cluster.add_agent("a", "cpus:2")
    cluster.allocate()
    with closing(cluster.events(NAME, tick=0.01)) as events:
        assert [next_news(events)] == cluster.list("offers")


def test_closing_a_stream_deactivates_the_framework(cluster, events):
    assert cluster.list("frameworks")[0].active
    events.close()
    eventually(lambda: not cluster.list("frameworks")[0].active)


def test_a_stream_without_ticks_wakes_for_another_threads_calls(cluster):
    cluster.add_framework(NAME, ["eng"])
    cluster.deactivate_framework(NAME)
    events = cluster.events(NAME)
    first = in_background(next, events)
    eventually(lambda: cluster.list("frameworks")[0].active)
    cluster.add_agent("a", "cpus:2")
    cluster.decline(first.result(PATIENCE).offer, 3600)
    rest = in_background(list, events)
    cluster.remove_framework(NAME)
    assert rest.result(PATIENCE) == []


def test_a_second_stream_replaces_the_first(cluster, events):
    with closing(cluster.events(NAME, tick=0.01)) as second:
        next(second)
        with pytest.raises(ReplacedError):
            next_news(events)
        cluster.add_agent("a", "cpus:2")
        assert next_news(second).agent == "a"


def test_events_and_keys_of_a_later_release_are_ignored():
    assert _events.decode('{"event":"prophecy","offer":"x"}') is None
    assert _events.decode('{"event":"rescind","offer":1,"why":"x"}') == Rescind(1)
