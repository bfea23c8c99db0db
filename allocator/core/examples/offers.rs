//! A small scheduler on plain offers: two teams with queues of jobs share two machines.
//!
//! Run it with `cargo run -p offerwheel --example offers`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use offerwheel::{Accept, Agent, Allocator, Event, Framework, Resources, Time};

const JOB_LENGTH: Duration = Duration::from_secs(60);
const UNTIL_REVIVED: Duration = Duration::from_secs(365 * 24 * 3600);

fn main() -> offerwheel::Result<()> {
    let mut allocator = Allocator::default();
    for name in ["node-1", "node-2"] {
        allocator.add_agent(Agent::new(name, "cpus:4;mem:8192".parse()?))?;
    }
    allocator.set_weight(&"web".parse()?, 3.0)?;

    let job: Resources = "cpus:1;mem:1024".parse()?;
    let mut queues = BTreeMap::new();
    for (team, jobs) in [("web", 0..12), ("batch", 100..112)] {
        let framework = allocator.add_framework(Framework::new(team).role(team.parse()?))?;
        queues.insert(framework, VecDeque::from_iter(jobs));
    }

    // The allocator has no clock. Here time jumps from one event to the next.
    let mut now = Time::ZERO;
    let mut running = BTreeSet::new();
    loop {
        allocator.allocate(now);
        while let Some(event) = allocator.poll_event() {
            let Event::Offer(offer) = event else { continue };
            let queue = queues.entry(offer.framework()).or_default();
            if offer.resources().contains(&job)
                && let Some(key) = queue.pop_front()
            {
                // One job from each offer, and no filter on the rest, so that the teams take turns.
                let accept = Accept::new()
                    .task(key, job.clone())
                    .refuse_rest(Duration::ZERO);
                let launched = allocator.accept(offer.id(), accept, now)?;
                running.insert((now + JOB_LENGTH, launched.tasks()[0]));
                println!(
                    "{:>4} s: {} starts job {key}",
                    now.as_secs_f64(),
                    offer.role()
                );
            } else {
                // A filter covers only what was declined: once a task ends, more is offered.
                allocator.decline(offer.id(), UNTIL_REVIVED, now)?;
            }
            if queue.is_empty() {
                // When new work arrives, `revive` undoes this and ends the filters.
                allocator.suppress(offer.framework())?;
            }
        }

        let Some(&(next_end, task)) = running.first() else {
            break;
        };
        now = allocator
            .next_wake()
            .map_or(next_end, |wake| wake.min(next_end));
        if now == next_end {
            running.pop_first();
            allocator.advance(now);
            allocator.release(task)?;
        }
    }

    assert!(queues.values().all(VecDeque::is_empty));
    Ok(())
}
