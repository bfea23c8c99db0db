"""Python clients work on a group with TLS and tokens while it is killed, paused and partitioned.

No acknowledged call may be lost or made twice, and no token may show on the wire. The seed decides
the faults, but not how they fall among the calls. `OFFERWHEEL_ROUNDS` and `OFFERWHEEL_SEED` ask for
a longer or another run.
"""

import itertools
import os
import random
import signal
import threading
import time
from collections import Counter
from contextlib import closing, suppress

from background import in_background
from group import PATIENCE, TOKENS, Group, eventually
from offerwheel import Offer, StaleError

SLOTS = 3

# Clients rest this long between calls, which leaves the processors to the members.
REST = 0.05


class Load:
    """Clients that raise at the first broken promise."""

    def __init__(self, group):
        self.group = group
        self.is_over = threading.Event()
        self.acknowledged = Counter()
        self.operator = group.client()
        # Nobody tolerates the taint, so the ledger is never offered.
        self.operator.add_agent("ledger", "cpus:1000", taints=["aside"])
        for slot in range(SLOTS):
            self.operator.add_agent(f"slot-{slot}", "cpus:1")
        # A filter or a slow failover may delay an offer, but nothing may take it away.
        self.operator.configure(offer_timeout=False)
        work = [self.keep_books, self.add_agents, self.schedule, self.read]
        self.workers = [in_background(each) for each in work]

    def rounds(self):
        return itertools.takewhile(lambda _: not self.is_over.wait(REST), itertools.count())

    def keep_books(self):
        """A call made twice fails for a name in use or unknown. A lost one fails the next."""
        for number in self.rounds():
            task = f"entry-{number}"
            self.operator.add_task(
                "ledger", task=task, framework="books", role="books", resources="cpus:1"
            )
            self.operator.release(task)
            self.acknowledged["entries"] += 1

    def add_agents(self):
        for number in self.rounds():
            self.operator.add_agent(f"spare-{number}", "cpus:1", taints=["aside"])
            self.acknowledged["agents"] += 1

    def read(self):
        reader = self.group.client("reader")
        for _ in self.rounds():
            known = 1 + SLOTS + self.acknowledged["agents"]
            assert reader.stats().agents >= known, "a read was stale"
            self.acknowledged["reads"] += 1

    def schedule(self):
        """Runs two tasks at a time. The service must have exactly those that it acknowledged."""
        team = self.group.client("team")
        team.add_framework("batch", ["team/batch"], on_request=True)
        team.request("batch", "team/batch", "work", resources="cpus:1", count=2)
        running = {}
        with closing(team.events("batch", tick=REST)) as events:
            for event in itertools.takewhile(lambda _: not self.is_over.is_set(), events):
                if isinstance(event, Offer):
                    # A stream that breaks takes its offers with it.
                    with suppress(StaleError):
                        for task in team.launch([event.offer]):
                            assert task.agent not in running.values(), "a slot was given twice"
                            running[task.task] = task.agent
                            self.acknowledged["launches"] += 1
                    listed = team.list("tasks", framework="batch")
                    assert {task.task: task.agent for task in listed} == running
                elif len(running) == 2:
                    oldest = next(iter(running))
                    team.release(oldest)
                    del running[oldest]
                    team.request("batch", "team/batch", "work", resources="cpus:1", count=1)
        for task in running:
            team.release(task)

    def await_progress(self):
        kinds = ["entries", "agents", "reads", "launches"]
        before = {kind: self.acknowledged[kind] for kind in kinds}

        def has_advanced():
            for worker in self.workers:
                assert not worker.done(), worker.result()
            return all(self.acknowledged[kind] > before[kind] + 3 for kind in kinds)

        eventually(has_advanced)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.is_over.set()
        if failure:
            return
        for worker in self.workers:
            worker.result(PATIENCE)
        stats = self.operator.stats()
        assert (stats.tasks, stats.agents) == (0, 1 + SLOTS + self.acknowledged["agents"])

        def members_agree():
            states = {self.group.get(member, "/v1/backup") for member in self.group.running}
            return len(states) == 1 and None not in states

        eventually(members_agree)
        print(f"checked {dict(self.acknowledged)}")


def kill(group, victim, meanwhile):
    group.kill(victim)
    meanwhile()
    group.start(victim)


def kill_all(group, victim, meanwhile):
    for step in (group.kill, group.start):
        for member in range(3):
            step(member)


def pause(group, victim, meanwhile):
    group.running[victim].send_signal(signal.SIGSTOP)
    meanwhile()
    group.running[victim].send_signal(signal.SIGCONT)


def partition(group, victim, meanwhile):
    with group.network.isolating(victim):
        meanwhile()


FAULTS = [kill, kill_all, pause, partition]


def readable_tokens(traffic):
    """The names of the tokens of which any eight characters in a row are there."""
    wire = b"\n".join(traffic)
    return {
        name
        for name, token in TOKENS.items()
        if any(token[at : at + 8].encode() in wire for at in range(len(token) - 7))
    }


def test_a_group_of_three_keeps_its_word_and_its_secrets(group):
    dice = random.Random(int(os.environ.get("OFFERWHEEL_SEED", "0")))
    rounds = int(os.environ.get("OFFERWHEEL_ROUNDS", str(len(FAULTS))))
    decks = (dice.sample(FAULTS, len(FAULTS)) for _ in itertools.count())
    network = group.network
    network.dice.seed(dice.random())
    network.loss = 0.05
    with Load(group) as load:
        for number, fault in zip(range(rounds), itertools.chain.from_iterable(decks), strict=False):
            load.await_progress()
            # The first of each fault hits the leader, and lasts until the others serve without it.
            is_first = number < len(FAULTS)
            victim = group.leader() if is_first or dice.random() < 0.6 else dice.randrange(3)
            outage = dice.uniform(0, 2.5)
            print(f"{fault.__name__} for member {victim}")
            fault(
                group, victim, load.await_progress if is_first else lambda s=outage: time.sleep(s)
            )
        load.await_progress()
        eventually(lambda: network.lost_replies > 10)

    for traffic in (network.of_clients, network.of_members):
        assert sum(map(len, traffic)) > 10_000
        assert readable_tokens(traffic) == set()


def test_without_tls_the_same_check_finds_every_token(tmp_path):
    with Group(tmp_path, 3, tls=False) as group, Load(group) as load:
        load.await_progress()
    assert readable_tokens(group.network.of_clients) == {"operator", "team", "reader"}
    assert readable_tokens(group.network.of_members) == {"members"}
