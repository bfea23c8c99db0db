//! A scheduler for a GPU cluster: training gangs that keep to a rack, and replicas that keep apart.
//!
//! Run it with `cargo run -p offerwheel --example gpu`.

use offerwheel::{
    Agent, Allocator, Constraint, Event, Framework, Part, Policy, Quota, Reason, Request, Result,
    Role, RunningTask, Spread, Task, Time,
};

const NOW: Time = Time::ZERO;
const GPU_NODE: &str = "cpus:64;gpus:8";
const WORKER: &str = "cpus:32;gpus:8";

fn main() -> Result<()> {
    let mut allocator = Allocator::default();
    for (rack, size) in [("r1", 3), ("r2", 2)] {
        for number in 1..=size {
            allocator.add_agent(node(rack, &number.to_string(), GPU_NODE)?)?;
        }
        allocator.add_agent(node(rack, "cpu", "cpus:64")?)?;
        allocator.add_agent(node(rack, "serving", GPU_NODE)?.taints(["serving"]))?;
    }
    let research: Role = "research".parse()?;
    let product: Role = "product".parse()?;
    let scheduler = Framework::new("scheduler")
        .role(research.clone())
        .role(product.clone());
    let scheduler = allocator.add_framework(scheduler.on_request(true))?;
    allocator.set_policy(limit(&research, "gpus:40")?)?;

    // A toleration opens the serving nodes to these replicas, and a constraint keeps them there.
    let replicas = Request::new("chat", "gpus:1".parse()?, 2)
        .tolerates(["serving"])
        .constraints(Constraint::equals("slot", "serving").into())
        .spread(Spread::over("rack"));
    allocator.request(scheduler, &product, replicas)?;
    assert_eq!(
        launch(&mut allocator)?,
        ["chat on r1-serving", "chat on r2-serving"]
    );

    // Both jobs need the larger rack. The urgent one gets it, with as many workers as fit there.
    let sweep = Request::new("sweep", WORKER.parse()?, 3)
        .gang(true)
        .near(["rack", "row"]);
    let launcher = Part::new("launcher", "cpus:4".parse()?, 1);
    let workers = Part::new("worker", WORKER.parse()?, 4).min_count(2);
    let train = Request::of_parts("train", [launcher, workers]).within("rack");
    allocator.request(scheduler, &research, sweep)?;
    allocator.request(scheduler, &research, train.priority(10))?;
    assert_eq!(
        launch(&mut allocator)?,
        [
            "launcher on r1-cpu",
            "worker on r1-1",
            "worker on r1-2",
            "worker on r1-3"
        ]
    );

    // The other job waits for its team's limit first, and for a third node after that.
    let why = allocator.explain_request(scheduler, &research, "sweep", NOW)?;
    println!("sweep waits: {why}");
    assert_eq!(why.reason(), Reason::Limit);
    allocator.set_policy(limit(&research, "gpus:64")?)?;
    let why = allocator.explain_request(scheduler, &research, "sweep", NOW)?;
    println!("sweep waits: {why}");
    assert_eq!(why.reason(), Reason::NothingFree);

    // A node registers with a task that began before one of its gpus failed.
    let survivor = RunningTask::new(
        scheduler,
        research.clone(),
        Task::new("old", WORKER.parse()?),
    );
    let damaged = node("r3", "1", "cpus:64;gpus:7")?.task(survivor);
    allocator.add_agent(damaged.overcommitted(true))?;

    // With two new nodes, the elastic gang grows in its rack, and the sweep starts across two.
    allocator.add_agent(node("r1", "4", GPU_NODE)?)?;
    allocator.add_agent(node("r3", "2", GPU_NODE)?)?;
    assert_eq!(
        launch(&mut allocator)?,
        [
            "sweep on r2-1",
            "sweep on r2-2",
            "sweep on r3-2",
            "worker on r1-4"
        ]
    );
    Ok(())
}

fn node(rack: &str, slot: &str, resources: &str) -> Result<Agent> {
    let attributes = format!("row:east;rack:{rack};slot:{slot}").parse()?;
    Ok(Agent::new(format!("{rack}-{slot}"), resources.parse()?).attributes(attributes))
}

fn limit(role: &Role, most: &str) -> Result<Policy> {
    Ok(Policy::new().quota(role.clone(), Quota::new().limits(most.parse()?)))
}

/// Runs a cycle, launches all that it offers or nothing, and says what went where.
fn launch(allocator: &mut Allocator) -> Result<Vec<String>> {
    allocator.allocate(NOW);
    let mut offers = Vec::new();
    while let Some(event) = allocator.poll_event() {
        let Event::Offer(offer) = event else { continue };
        offers.push(offer.id());
    }
    let mut placed = Vec::new();
    for task in allocator.launch(offers, NOW)? {
        let node = allocator.agent(task.agent()).expect("it has a task");
        let what = task.part().unwrap_or(task.request());
        let place = format!("{what} on {}", node.name());
        println!("{place:20} {}", task.devices());
        placed.push(place);
    }
    placed.sort();
    Ok(placed)
}

#[test]
fn each_job_lands_where_it_should() -> Result<()> {
    main()
}
