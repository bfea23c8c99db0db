"""The `expire` workload of docs/performance.md, from Python. Compare it with `figures expire`.

Install a release build first, as `pip install ./allocator/python` does.
"""

import statistics
import time

from offerwheel import Allocator

AGENTS = 5_000
FRAMEWORKS = 1_000
ROLES = 100
ROUNDS = 12
REFUSE_SECONDS = 4.5
RUNS = 11


def seconds_per_round() -> float:
    now = 0.0
    cluster = Allocator(clock=lambda: now)
    cluster.configure(fairness="drf", min_allocatable=["cpus:0.01", "mem:32"])
    for number in range(FRAMEWORKS):
        group, role = divmod(number % ROLES, 10)
        cluster.add_framework(f"framework-{number}", [f"group-{group}/role-{role}"])
    for number in range(AGENTS):
        cluster.add_agent(f"agent-{number}", "cpus:24;mem:98304;disk:409600;ports:[31000-32000]")

    began = time.process_time()
    for _ in range(ROUNDS):
        now += 1
        offers = cluster.allocate().offers
        assert len(offers) == AGENTS
        for offer in offers:
            cluster.decline(offer.offer, REFUSE_SECONDS)
    taken = time.process_time() - began

    # Only those of the last five rounds are left.
    assert cluster.stats().filters == 5 * AGENTS
    return taken / ROUNDS


if __name__ == "__main__":
    runs = [seconds_per_round() for _ in range(RUNS)]
    median = statistics.median(runs)
    print(
        f"expire: {median * 1e3:.1f} ms of CPU a round, {median / AGENTS * 1e6:.2f} µs an offer "
        f"(median of {RUNS}; from {min(runs) * 1e3:.1f} to {max(runs) * 1e3:.1f} ms)"
    )
