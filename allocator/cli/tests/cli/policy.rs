//! `offerwheel serve --policy`.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::served::{Served, eventually, serve};

fn serve_with(policy: &str, folder: &Path) -> Command {
    fs::write(folder.join("policy.toml"), policy).unwrap();
    let mut command = serve();
    command.args(["--policy", "policy.toml"]);
    command.current_dir(folder);
    command
}

/// Waits until the service leads.
fn ask(served: &Served, call: Value) -> Value {
    eventually(|| {
        let mut response = served.post("/v1/calls", &call.to_string());
        let body = response.body_mut().read_to_string().unwrap();
        (response.status() == 200).then(|| body.parse().unwrap())
    })
}

/// The seed, the order of agents, and each role with its weight.
fn state(served: &Served) -> Value {
    let config = ask(served, json!({"call": "config"}))["config"].take();
    let roles = ask(served, json!({"call": "list", "what": "roles"}))["list"].take();
    let roles = roles.as_array().unwrap().iter();
    let weights = roles.map(|role| (&role["role"], role["weight"].as_f64()));
    json!([
        config["seed"],
        config["agent_order"],
        Vec::from_iter(weights)
    ])
}

#[test]
fn it_applies_and_the_keys_without_effect_are_named() {
    let folder = TempDir::new().unwrap();
    let policy = "rules = 1\nseed = 7\nhold = true\npreempt = true\nroles.a.weight = 2";
    let log = folder.path().join("log");
    let mut command = serve_with(policy, folder.path());
    let served = Served::start_logging(&mut command, File::create(&log).unwrap());
    assert_eq!(state(&served), json!([7, "least_waste", [["a", 2.0]]]));
    let log = fs::read_to_string(log).unwrap();
    for warning in [
        "rules is ignored",
        "only the simulator uses hold, preempt\n",
    ] {
        let warning = format!("warning: policy.toml: {warning}");
        assert!(log.contains(&warning), "{log}");
    }
}

#[test]
#[cfg(feature = "raft")]
fn a_restart_undoes_no_live_change_and_a_changed_file_applies() {
    let folder = TempDir::new().unwrap();
    let start = |policy| Served::start(serve_with(policy, folder.path()).args(["--data-dir", "d"]));

    let served = start("seed = 7\nroles.a.weight = 2");
    assert_eq!(state(&served), json!([7, "least_waste", [["a", 2.0]]]));
    served.call(r#"{"call":"configure","seed":8,"agent_order":"pack"}"#);
    served.call(r#"{"call":"set_weight","role":"a","weight":3}"#);
    drop(served);

    let served = start("# A comment is no change.\nseed = 7\nroles.a.weight = 2");
    assert_eq!(state(&served), json!([8, "pack", [["a", 3.0]]]));
    drop(served);

    let served = start("seed = 9\nroles.b.weight = 4");
    assert_eq!(state(&served), json!([9, "least_waste", [["b", 4.0]]]));
}

#[test]
#[cfg(feature = "raft")]
fn tiers_and_the_pool_apply_whole_and_a_file_without_a_pool_leaves_it() {
    let folder = TempDir::new().unwrap();
    let start = |policy| Served::start(serve_with(policy, folder.path()).args(["--data-dir", "d"]));
    let tier_and_pool = |served: &Served| {
        let roles = ask(served, json!({"call": "list", "what": "roles"}));
        let pool = ask(served, json!({"call": "pool"}));
        json!([roles["list"][0]["tier"], pool["pool"]["resources"]])
    };

    let served = start("pool = 'licence:4'\nroles.a.tier = 2");
    assert_eq!(tier_and_pool(&served), json!([2, "licence:4"]));
    served.call(r#"{"call":"set_pool","resources":"licence:5"}"#);
    served.call(r#"{"call":"add_agent","agent":"a1","resources":"cpus:4"}"#);
    drop(served);

    for (policy, expected) in [
        (
            "pool = 'licence:4'\nroles.a.tier = 2",
            json!([2, "licence:5"]),
        ),
        ("pool = 'cpus:1'\nroles.a.tier = 3", json!([2, "licence:5"])),
        ("roles.a.weight = 2", json!([null, "licence:5"])),
        ("pool = ''\nroles.a.tier = -1", json!([-1, ""])),
    ] {
        assert_eq!(tier_and_pool(&start(policy)), expected, "{policy}");
    }
}

#[test]
fn a_bad_file_stops_the_start_before_anything_is_written() {
    for (policy, cause) in [
        (
            "seed = 1\nfairnes = 'drf'",
            ", line 2: unknown field `fairnes`",
        ),
        (
            "seed = 1\nregion = ''",
            ", line 2: region: a name cannot be",
        ),
        ("seed = 1\n[roles.a]\nweight = 0", ", line 2: role a:"),
        ("# cut short", " has no keys"),
    ] {
        let folder = TempDir::new().unwrap();
        let mut command = serve_with(policy, folder.path());
        let output = command.args(["--record", "calls"]).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        let wanted = format!("error: policy.toml{cause}");
        assert!(message.starts_with(&wanted), "{message}");
        assert_eq!(output.status.code(), Some(1));
        assert!(!folder.path().join("calls").exists());
    }
}

#[test]
fn a_limit_that_applies_to_nothing_is_logged() {
    let folder = TempDir::new().unwrap();
    let log = folder.path().join("log");
    let mut command = serve_with("roles.ml.limits = 'gpu:8'", folder.path());
    let served = Served::start_logging(&mut command, File::create(&log).unwrap());
    served.call(r#"{"call":"add_agent","agent":"a","resources":"gpus:8"}"#);
    for expected in [
        r#"a limit on "gpu", which no agent has"#,
        "no framework uses it",
    ] {
        eventually(|| {
            fs::read_to_string(&log)
                .unwrap()
                .contains(expected)
                .then_some(())
        });
    }
}
