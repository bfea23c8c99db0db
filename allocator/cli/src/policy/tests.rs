use std::fmt::Debug;

use offerwheel::json::Session;
use serde_json::{Value, json};

use super::read_policy;
use crate::text::source::Source;

fn source(text: &str) -> Source<'_> {
    Source::new("file", text.as_bytes()).unwrap()
}

#[track_caller]
fn assert_refused<T: Debug>(result: anyhow::Result<T>, expected: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

/// The session's settings after the policy's calls.
fn config_after(session: &mut Session, text: &str) -> Value {
    for call in read_policy(source(text)).unwrap().calls("file").unwrap() {
        session.play(&call).unwrap();
    }
    config(session)
}

fn config(session: &mut Session) -> Value {
    let reply = session.play(&r#"{"call":"config"}"#.parse().unwrap());
    reply.unwrap().to_string().parse::<Value>().unwrap()["config"].take()
}

#[test]
fn a_policy_can_change_every_setting_and_one_that_names_none_puts_each_back() {
    let text = "
        agent_order = 'pack'
        seed = 7
        min_allocatable = ['cpus:1;mem:1Gi']
        fairness = 'drf'
        fairness_exclude = ['disk']
        filter_gpu_agents = true
        region = 'west'
        offer_timeout = 1.118
        hold_timeout = '2d'
        hold_after = false
        hold_grace = '1m'
        ending_timeout = 90
        device_names = ['fpgas']
        topology = ['rack', 'row']
        avoid_unused = ['gpus']
        max_holds = 3
        backfill_order = 'shortest'
        usage_half_life = '1.5s'
        reclaim_for = ['priority']
        min_runtime = '2500ms'";
    // This is compared whole, so a new setting fails here until a policy can express it.
    let wanted = json!({
        "agent_order": "pack", "seed": 7, "min_allocatable": ["cpus:1;mem:1024"],
        "fairness": "drf", "fairness_exclude": ["disk"], "filter_gpu_agents": true,
        "region": "west", "offer_timeout": 1.118, "hold_timeout": 172_800, "hold_after": false,
        "hold_grace": 60, "ending_timeout": 90, "avoid_unused": ["gpus"],
        "device_names": ["fpgas"], "topology": ["rack", "row"],
        "max_holds": 3, "backfill_order": "shortest", "usage_half_life": 1.5,
        "reclaim_for": ["priority"], "min_runtime": 2.5,
    });
    let mut session = Session::new();
    let defaults = config(&mut session);
    assert_eq!(config_after(&mut session, text), wanted);
    assert_eq!(config_after(&mut session, "version = 1"), defaults);
}

#[test]
fn false_turns_a_setting_off_as_the_config_call_shows_it() {
    for key in [
        "offer_timeout",
        "hold_timeout",
        "hold_after",
        "ending_timeout",
        "max_holds",
        "usage_half_life",
    ] {
        let mut session = Session::new();
        assert_eq!(config_after(&mut session, &format!("{key} = 5"))[key], 5);
        assert_eq!(
            config_after(&mut session, &format!("{key} = false"))[key],
            false
        );
    }
}

#[test]
fn a_setting_that_the_service_would_refuse_is_named_with_its_line() {
    let policy = read_policy(source("seed = 1\n\nregion = ''")).unwrap();
    assert_refused(
        policy.calls("file"),
        "file, line 3: region: a name cannot be empty",
    );
}

#[test]
fn a_policy_gives_weights_and_quota() {
    let text = "\u{feff}version = 1\r\nreclaim_interval = '5m'\r\n[roles.'Data Science/ml']\r\n\
                weight = 3\r\nguarantees = 'mem:16Gi'\r\nlimits = 'gpus:0'\r\nlend = true\r\n";
    let policy = read_policy(source(text)).unwrap();
    let role = &policy.roles[&"Data%20Science/ml".parse().unwrap()];
    assert_eq!((role.weight, role.lend), (3.0, true));
    assert_eq!(
        [role.guarantees.to_string(), role.limits.to_string()],
        ["mem:16384", "gpus:0"]
    );
    assert_eq!(policy.reclaim_interval.as_secs(), 300);
}

#[test]
fn words_may_be_in_capitals_and_a_weight_in_quotes() {
    let read = |text| read_policy(source(text)).unwrap();
    let loose = read("fairness = 'HDRF'\n[roles.a]\nweight = '2.5'");
    assert_eq!(loose.settings, read("fairness = 'hdrf'").settings);
    assert_ne!(loose.settings, read("").settings);
    assert_eq!(loose.roles.values().next().unwrap().weight, 2.5);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let many = format!("avoid_unused = [{}]", "'a',".repeat(65));
    for (text, cause) in [
        (many.as_str(), "limit of 64 names"),
        (
            "future = 1\nversion = 2",
            "line 2: this build reads policy version 1, not 2",
        ),
        ("[roles.a]\nwieght = 2", "line 2: unknown field `wieght`"),
        ("[roles.a]\nweight = 1,5", "line 2:"),
        ("\n[roles.a]\nweight = 0", "line 2: role a:"),
        ("[roles.a]\nlimits = 8", "line 2: expected text"),
        (
            "[roles.a]\nlimits = 'mem:8G'",
            "line 2: `8G` could be in powers",
        ),
        (
            "[roles.a]\nlimits = 'cpus:1'\n[roles.'a/b']\nguarantees = 'cpus:2'",
            "line 3: role a/b:",
        ),
        (
            "[roles.'a b']\n[roles.'a%20b']",
            "another entry names the same role",
        ),
        (
            "fairness = 'fifo'",
            r#"line 1: "fifo" is not a kind of fairness"#,
        ),
        ("[roles.a]\ntier = 1.5", "line 2: a tier is a whole number"),
        (
            "[roles.a]\ntier = 2147483648",
            "line 2: a tier is a whole number",
        ),
        ("\npool = 4", "line 2: expected text"),
        ("\npool = 'licence(eng):4'", "line 2:"),
        ("hold_timeout = -1", "line 1: `-1` is negative"),
        ("reclaim_for = ['spite']", "is not a reason to reclaim"),
        ("hold_grace = false", "line 1: expected seconds"),
        ("max_holds = -1", "line 1: max_holds is a whole number"),
        (
            "backfill_order = 'longest'",
            "expected one of fair, shortest",
        ),
        ("[roles.a]\nweight = '2,5'", "line 2: a weight is a number"),
        (
            "\nstyle = 'offers'\nbackfill = true",
            "line 2: backfill, hold and preempt work on requests",
        ),
        ("usage_half_life = 0", "must be above zero"),
        ("usage_half_life = '1y'", "is not a time"),
    ] {
        assert_refused(read_policy(source(text)), cause);
    }
}

#[test]
fn amounts_may_be_a_table_or_an_object() {
    let with = |limits: &str| read_policy(source(&format!("[roles.a]\nlimits = {limits}")));
    let expected = with("'gpus:8;cpus:0.5;mem:1024'").unwrap().set_policy();
    for limits in [
        "{ gpus = 8, cpus = 0.5, mem = '1Gi' }",
        r#"'{"gpus":8,"cpus":0.5,"mem":1024}'"#,
    ] {
        assert_eq!(with(limits).unwrap().set_policy(), expected);
    }
    assert_refused(with("{ gpus = [8] }"), "line 2: expected text");
}
