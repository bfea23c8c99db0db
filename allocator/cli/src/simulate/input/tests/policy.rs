use super::super::read_policy;
use super::{assert_refused, source};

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
    assert_eq!(loose.config, read("fairness = 'hdrf'").config);
    assert_ne!(loose.config, read("").config);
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
        ("hold_timeout = -1", "line 1: `-1` is negative"),
        ("reclaim_for = ['spite']", "is not a reason to reclaim"),
        ("max_holds = -1", "line 1: invalid value"),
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
        ("usage_half_life = '1w'", "is not a time"),
    ] {
        assert_refused(read_policy(source(text)), cause);
    }
}
