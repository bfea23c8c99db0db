use std::time::Duration;

use offerwheel::limits::MAX_PAST_ROLES;
use offerwheel::{Config, ErrorKind, Stats, Task, Time};

use super::world::{HOUR, UNLIMITED, World, parse};

const WEEK: Duration = Duration::from_secs(7 * 86_400);

fn world() -> World {
    World::with(Config::new().usage_half_life(WEEK), &["gpus:8"])
}

/// `role` has the whole cluster for so long.
fn use_all(world: &mut World, role: &str, time: Duration) {
    let task = world.run(role, "a1", Task::new("t", parse("gpus:8")));
    world.wait(time);
    world.allocator.release(task).unwrap();
}

#[test]
fn a_team_that_had_the_cluster_to_itself_gives_way_until_that_has_faded() {
    for (idle, counts) in [(Duration::ZERO, [1, 7]), (WEEK * 30, [4, 4])] {
        let mut world = world();
        use_all(&mut world, "heavy", 2 * WEEK);
        world.wait(idle);
        world.ask("heavy", "gpus:1", 8);
        world.ask("light", "gpus:1", 8);
        world.launch_all();
        assert_eq!(world.counts(["heavy", "light"]), counts);
    }
}

#[test]
fn teams_whose_jobs_need_the_whole_cluster_share_it_by_weight() {
    let mut world = world();
    world.allocator.set_weight(&parse("a"), 3.0).unwrap();
    world.ask("a", "gpus:8", UNLIMITED);
    world.ask("b", "gpus:8", UNLIMITED);
    let mut a = 0.0;
    let mut b = 0.0;
    while world.now < Time::ZERO + 10 * WEEK {
        world.launch_all();
        let counts = world.counts(["a", "b"]);
        (a, b) = (a + counts[0] as f64, b + counts[1] as f64);
        world.wait(4 * HOUR);
        world.end_oldest();
    }
    println!("{a} jobs to {b}");
    assert!((2.85..3.15).contains(&(a / b)));
}

#[test]
fn it_outlives_the_framework_and_is_then_freed() {
    let mut world = world();
    use_all(&mut world, "eng/ml", WEEK);
    world
        .allocator
        .remove_framework(world.framework("eng/ml"))
        .unwrap();
    world.allocator.remove_agent(world.agent("a1")).unwrap();
    assert_eq!(
        world.allocator.role(&parse("eng")).unwrap().past_use(),
        parse("gpus:4")
    );
    let roles = world.allocator.metrics().snapshot().roles;
    assert_eq!(roles[0].resources[0].past_use, parse("4"));

    while let Some(wake) = world.allocator.next_wake() {
        world.allocator.allocate(wake);
    }
    assert!(world.allocator.now() < Time::ZERO + 15 * WEEK);
    assert_eq!(world.allocator.stats(), Stats::default());
}

#[test]
fn what_was_read_can_be_set_after_a_restart() {
    let mut old = world();
    let mut new = world();
    let heavy = parse("heavy");
    use_all(&mut old, "heavy", WEEK);
    new.allocator
        .set_past_use(&heavy, old.allocator.past_use(&heavy, old.now))
        .unwrap();
    assert_eq!(
        new.allocator.past_use(&heavy, new.now + WEEK),
        parse("gpus:2")
    );

    let too_much = new
        .allocator
        .set_past_use(&parse("other"), parse("gpus:1000000000000000"));
    assert_eq!(too_much.unwrap_err().kind(), ErrorKind::LimitExceeded);
    let without_half_life = World::new(&[])
        .allocator
        .set_past_use(&heavy, parse("gpus:1"));
    assert_eq!(
        without_half_life.unwrap_err().kind(),
        ErrorKind::InvalidArgument
    );
}

#[test]
fn an_idle_cycle_visits_nobody() {
    let config = Config::new().usage_half_life(WEEK).without_hold_after();
    let mut world = World::with(config, &["gpus:8"]);
    world.ask("a", "gpus:8", UNLIMITED);
    world.launch_all();
    world.cycle();
    let before = world.allocator.counters();
    world.wait(WEEK);
    world.cycle();
    let after = world.allocator.counters();
    assert_eq!(
        (after.agents_visited, after.subscriptions_visited),
        (before.agents_visited, before.subscriptions_visited)
    );
}

/// A framework that comes, has the whole cluster for so long, and goes.
fn visit(world: &mut World, role: &str, time: Duration) {
    let task = world.run(role, "a1", Task::new("t", parse("gpus:8")));
    world.now += time;
    world.allocator.advance(world.now);
    world.allocator.release(task).unwrap();
    world
        .allocator
        .remove_framework(world.framework(role))
        .unwrap();
}

#[test]
fn a_role_that_used_next_to_nothing_goes_within_a_day() {
    let mut world = world();
    visit(&mut world, "real", HOUR);
    visit(&mut world, "tiny", Duration::from_secs(1));
    for (hours, roles) in [(1, 2), (23, 1)] {
        world.wait(hours * HOUR);
        world.cycle();
        assert_eq!(world.allocator.stats().roles, roles);
    }
    assert!(world.allocator.role(&parse("real")).is_some());
}

#[test]
fn short_lived_roles_are_bounded_and_no_heavy_user_is_forgotten() {
    const JOBS: u32 = 3 * MAX_PAST_ROLES as u32;
    let second = Duration::from_secs(1);
    let mut world = world();
    visit(&mut world, "heavy", WEEK);
    let mut in_one_role = World::with(world.allocator.config().clone(), &["gpus:8"]);
    for job in 0..JOBS {
        visit(&mut world, &format!("team/{job}"), 20 * second);
        assert!(world.allocator.stats().roles <= MAX_PAST_ROLES + 8);
    }
    visit(&mut in_one_role, "team", JOBS * 20 * second);
    // A burst with no time for a refresh, of roles whose parents go with them.
    for job in 0..JOBS / 2 {
        visit(&mut world, &format!("user-{job}/job"), Duration::ZERO);
        assert!(world.allocator.stats().roles <= 2 * MAX_PAST_ROLES + 8);
    }
    world.cycle();

    let gpus = |world: &World, is_counted: fn(&str) -> bool| -> f64 {
        let roles = world
            .allocator
            .roles()
            .filter(|it| is_counted(it.role().as_str()));
        let used = roles.map(|it| world.allocator.past_use(it.role(), world.now));
        used.filter_map(|used| Some(used.get("gpus")?.as_f64()))
            .sum()
    };
    let faded = (-f64::from(JOBS) * 20.0 / WEEK.as_secs_f64()).exp2();
    assert!((gpus(&world, |role| role == "heavy") - 4.0 * faded).abs() < 0.002);

    // Each job rounds to nothing, and the team has their sum once they are forgotten.
    for world in [&mut world, &mut in_one_role] {
        world.wait(WEEK);
        world.cycle();
    }
    let [split, whole] = [&world, &in_one_role].map(|it| gpus(it, |role| role == "team"));
    assert!(
        whole > 0.9 && (split - whole).abs() < 0.002,
        "{split} for {whole}"
    );
}
