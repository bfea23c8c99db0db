//! A scheduler that asks for what it needs: a gang takes its team's guaranteed gpus back from a
//! team that borrowed them.
//!
//! Run it with `cargo run -p offerwheel --example requests`.

use offerwheel::{Agent, Allocator, Event, Framework, Quota, Request, Result, Role, Time};

fn main() -> Result<()> {
    let mut allocator = Allocator::default();
    for name in ["node-1", "node-2", "node-3"] {
        allocator.add_agent(Agent::new(name, "gpus:2".parse()?))?;
    }
    let research: Role = "research".parse()?;
    let product: Role = "product".parse()?;
    let jobs = Framework::new("jobs").on_request(true);
    let jobs = allocator.add_framework(jobs.role(research.clone()).role(product.clone()))?;
    let lent = Quota::new().guarantees("gpus:4".parse()?).lend(true);
    allocator.set_quota(&product, lent)?;
    let now = Time::ZERO;

    // Product is away, so research gets the whole cluster.
    let sweep = Request::new("sweep", "gpus:1".parse()?, 100);
    allocator.request(jobs, &research, sweep)?;
    assert_eq!(run_cycle(&mut allocator, now)?, 6);

    // Product needs two whole machines, both at once.
    let train = Request::new("train", "gpus:2".parse()?, 2).gang(true);
    allocator.request(jobs, &product, train)?;
    assert_eq!(run_cycle(&mut allocator, now)?, 0);
    let why = allocator.explain_request(jobs, &product, "train", now)?;
    println!("train waits: {why}");

    for advice in allocator.reclaim(now) {
        allocator.commit(&advice, now)?;
        for victim in advice.victims() {
            // A real scheduler stops the task first, and releases it once it has exited.
            println!(
                "stop {} to make room for {}",
                victim.key(),
                advice.request()
            );
            allocator.release(victim.id())?;
        }
    }
    assert_eq!(run_cycle(&mut allocator, now)?, 2);
    Ok(())
}

/// Runs a cycle, launches every task on offer, and counts them.
fn run_cycle(allocator: &mut Allocator, now: Time) -> Result<usize> {
    allocator.allocate(now);
    let mut offers = Vec::new();
    while let Some(event) = allocator.poll_event() {
        let Event::Offer(offer) = event else { continue };
        offers.push(offer.id());
    }
    let tasks = allocator.launch(offers, now)?;
    for task in &tasks {
        let node = allocator.agent(task.agent()).expect("it has a task");
        let place = format!("{} with {}", node.name(), task.devices());
        println!("start {} of {} on {place}", task.key(), task.request());
    }
    Ok(tasks.len())
}
