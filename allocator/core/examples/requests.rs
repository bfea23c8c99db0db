//! A scheduler that asks for what it needs: a gang takes its team's guaranteed gpus back from a
//! team that borrowed them.
//!
//! Run it with `cargo run -p offerwheel --example requests`.

use offerwheel::{Accept, Agent, Allocator, Config, Event, Framework, Quota, Request, Role, Time};

fn main() -> offerwheel::Result<()> {
    let mut allocator = Allocator::new(Config::default());
    for name in ["gpu-1", "gpu-2", "gpu-3"] {
        allocator.add_agent(Agent::new(name, "gpus:4".parse()?))?;
    }
    let research: Role = "research".parse()?;
    let product: Role = "product".parse()?;
    let sweeps = allocator.add_framework(
        Framework::new("sweeps")
            .role(research.clone())
            .on_request(true),
    )?;
    let trainer = allocator.add_framework(
        Framework::new("trainer")
            .role(product.clone())
            .on_request(true),
    )?;
    allocator.set_quota(
        &product,
        Quota::new().guarantees("gpus:8".parse()?).lend(true),
    )?;
    let now = Time::ZERO;

    // Product is away, so research gets the whole cluster.
    allocator.request(
        sweeps,
        &research,
        Request::new("trials", "gpus:1".parse()?, 100),
    )?;
    assert_eq!(launch_what_is_offered(&mut allocator, now)?, 12);

    // Product needs two whole machines, both at once.
    allocator.request(
        trainer,
        &product,
        Request::new("workers", "gpus:4".parse()?, 2).gang(true),
    )?;
    assert_eq!(launch_what_is_offered(&mut allocator, now)?, 0);
    println!(
        "trainer waits: {}",
        allocator.explain_all(trainer, &product, now)?
    );

    for advice in allocator.reclaim(now) {
        allocator.commit(&advice, now)?;
        println!(
            "ending {} tasks for {}",
            advice.victims().count(),
            advice.request()
        );
        for victim in advice.victims() {
            // A real scheduler stops the task first, and releases it once it has exited.
            allocator.release(victim.id())?;
        }
    }
    assert_eq!(launch_what_is_offered(&mut allocator, now)?, 2);
    Ok(())
}

/// Runs a cycle, launches every task on offer, and counts them.
fn launch_what_is_offered(allocator: &mut Allocator, now: Time) -> offerwheel::Result<usize> {
    allocator.allocate(now);
    let mut launched = 0;
    while let Some(event) = allocator.poll_event() {
        let Event::Offer(offer) = event else { continue };
        let mut accept = Accept::new();
        for fill in offer.fills() {
            println!(
                "{} launches {} x {}",
                offer.role(),
                fill.count(),
                fill.resources()
            );
            for number in 0..fill.count() {
                accept = accept.launch(fill.task(number));
            }
        }
        launched += allocator.accept(offer.id(), accept, now)?.tasks().len();
    }
    Ok(launched)
}
