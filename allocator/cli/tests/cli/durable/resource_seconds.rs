//! The counter of resource-seconds in a group.

use serde_json::json;

use super::group::{Client, Group};
use crate::served::eventually;

#[test]
fn every_member_has_the_same_count_and_it_outlives_a_failover_and_a_restart() {
    let mut group = Group::of(3);
    let mut client = group.client();
    let task = json!({"task": "t", "framework": "f", "role": "ml", "resources": "gpus:8"});
    client.call(&json!({"call": "set_weight", "role": "ml", "weight": 2}).to_string());
    client.call(
        &json!({"call": "add_agent", "agent": "a", "resources": "gpus:8", "tasks": [task]})
            .to_string(),
    );
    let scraped = |client: &Client, member| {
        let text = String::from_utf8(client.bytes(member, "/metrics")?).unwrap();
        let series = r#"offerwheel_role_resource_seconds_total{role="ml",resource="gpus"} "#;
        let count = text.lines().find_map(|line| line.strip_prefix(series))?;
        count.parse::<f64>().ok()
    };
    // It rises though no call is made.
    let first = group.leader();
    let before = eventually(|| scraped(&client, first));
    let before = eventually(|| scraped(&client, first).filter(|&count| count > before));

    group.kill(first);
    client.call(&json!({"call": "release", "task": "t"}).to_string());
    let roles = client.replies(&json!({"call": "list", "what": "roles"}).to_string());
    let roles: serde_json::Value = roles.parse().unwrap();
    let total = roles["list"][0]["resource_seconds"]["gpus"]
        .as_f64()
        .unwrap();
    assert!(total > before, "{total} after {before}");

    group.start(first);
    client.call(&json!({"call": "add_agent", "agent": "b", "resources": "gpus:8"}).to_string());
    for member in 0..3 {
        // A scrape would count the task as running on a member that has yet to hear of its end.
        eventually(|| (client.json(member, "/status/gauges")?["agents"] == 2).then_some(()));
        assert_eq!(scraped(&client, member), Some(total));
    }
}
