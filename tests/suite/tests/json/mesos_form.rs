//! Mesos's JSON form of resources.

use offerwheel::Attributes;
use offerwheel::ErrorKind::InvalidResources;
use offerwheel::json::{parse_quantities, parse_resources};
use serde_json::{Value, json};

use super::Driver;

/// A list of one scalar, with further fields.
fn scalar(name: &str, value: f64, more: Value) -> Value {
    let mut item = json!({"name": name, "type": "SCALAR", "scalar": {"value": value}});
    item.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    json!([item])
}

fn disk(more: Value) -> Value {
    scalar("disk", 5.0, more)
}

#[test]
fn each_field_has_its_counterpart_in_the_text_form() {
    let refined = json!([{"type": "STATIC", "role": "a"}, {"type": "DYNAMIC", "role": "a/b", "principal": "p"}]);
    let volume =
        json!({"persistence": {"id": "v1"}, "volume": {"container_path": "data", "mode": "RW"}});
    let range = json!([{"begin": 7, "end": 9}, {"begin": 1, "end": 7}]);
    let cases = [
        (json!([]), ""),
        (scalar("cpus", -0.0, json!({})), ""),
        (
            json!([{"name": "p", "type": "RANGES", "ranges": {"range": [{"begin": "7", "end": "9"}]}}]),
            "p:[7-9]",
        ),
        (
            json!([{"name": "s", "type": "SET", "set": {"item": ["0000:3b:00.0"]}}]),
            "s:{0000:3b:00.0}",
        ),
        (
            disk(json!({"disk": {"source": {"type": "MOUNT", "mount": {}}}})),
            "disk[mount=unnamed]:5",
        ),
        (
            scalar(
                "cpus",
                0.1,
                json!({"role": "*", "allocation_info": {"role": "a"}}),
            ),
            "cpus:0.1",
        ),
        (
            scalar("cpus", 2.0, json!({"revocable": {}})),
            "cpus[revocable]:2",
        ),
        (
            json!([{"name": "p", "type": "RANGES", "ranges": {"range": range}}]),
            "p:[1-9]",
        ),
        (
            json!([{"name": "s", "type": "SET", "set": {"item": ["b", "a"]}}]),
            "s:{a,b}",
        ),
        (
            disk(json!({"role": "a", "reservation": {"principal": "p"}})),
            "disk(a):5",
        ),
        (
            disk(json!({"role": "a", "reservations": [{"role": "a"}]})),
            "disk(a):5",
        ),
        (disk(json!({"reservations": refined})), "disk(a,a/b):5"),
        (
            disk(json!({"disk": {"source": {"type": "MOUNT", "mount": {"root": "/m"}}}})),
            "disk[mount=/m]:5",
        ),
        (
            disk(json!({"disk": {"source": {"type": "PATH", "path": {"root": "/p"}}}})),
            "disk[path=/p]:5",
        ),
        (
            disk(json!({"role": "a", "disk": volume, "shared": {}})),
            "disk(a)[volume=v1,shared]:5",
        ),
    ];
    for (mesos, text) in cases {
        assert_eq!(
            parse_resources(&format!("\n {mesos:#}"))
                .unwrap()
                .to_string(),
            text
        );
    }
}

#[test]
fn different_labels_stay_different_and_their_order_does_not_matter() {
    let labelled = |labels: Value| {
        let mesos = disk(json!({"reservations": [{"role": "a", "labels": {"labels": labels}}]}));
        parse_resources(&mesos.to_string()).unwrap().to_string()
    };
    assert_eq!(labelled(json!([])), "disk(a):5");
    assert_eq!(labelled(json!([{"key": "db"}])), "disk(a=db):5");
    assert_eq!(
        labelled(json!([{"key": "z"}, {"key": "k", "value": "v 1"}])),
        "disk(a=k~v%201+z):5"
    );
    assert_eq!(
        labelled(json!([{"key": "k~v%201+z"}])),
        "disk(a=k%7Ev%25201%2Bz):5"
    );
}

#[test]
fn what_would_be_misread_is_refused_with_its_place() {
    let source = |source| disk(json!({"disk": {"source": source}}));
    let cases = [
        (
            disk(json!({"type": "RANGES"})),
            r#"[0]: missing field "ranges""#,
        ),
        (
            disk(json!({"set": {}})),
            "[0]: has more than one of scalar, ranges and set",
        ),
        (
            disk(json!({"revokable": {}})),
            r#"[0]: unknown field "revokable"; the nearest is "revocable""#,
        ),
        (
            disk(json!({"priority": 1})),
            r#"[0]: unknown field "priority""#,
        ),
        (
            disk(json!({"revocable": false})),
            "[0].revocable: expected an object, found false",
        ),
        (
            disk(json!({"reservation": {}})),
            "[0]: reservation needs a role",
        ),
        (
            disk(json!({"shared": {}})),
            "[0]: only a volume can be shared",
        ),
        (
            disk(json!({"role": "a", "reservations": [{"role": "b"}]})),
            "[0]: role is not that of the last reservation",
        ),
        (
            source(json!({"type": "MOUNT", "path": {"root": "/p"}})),
            "[0].disk.source: a disk of this type has no path",
        ),
        (
            source(json!({"type": "RAW"})),
            "[0].disk.source.type: resource providers are not supported",
        ),
    ];
    for (mesos, message) in cases {
        let error = parse_resources(&mesos.to_string()).unwrap_err();
        assert_eq!(
            (error.kind(), error.to_string().as_str()),
            (InvalidResources, message)
        );
    }
}

#[test]
fn a_line_break_ends_an_attribute() {
    let text = "rack:r1\nzone:west";
    assert_eq!(
        text.parse::<Attributes>().unwrap().get("zone"),
        Some("west")
    );
    let mut driver = Driver::new();
    driver
        .ok(json!({"call": "add_agent", "agent": "a", "resources": "cpus:1", "attributes": text}));
    driver.ok(json!({"call": "add_agent", "agent": "b", "resources": "cpus:1"}));
    driver.ok(json!({"call": "update_agent", "agent": "b", "attributes": text}));
    let agents = driver.ok(json!({"call": "list", "what": "agents"}));
    assert_eq!(
        [0, 1].map(|it| &agents["list"][it]["attributes"]),
        ["rack:r1;zone:west"; 2]
    );
}

#[test]
fn quantities_keep_their_zeros_and_must_be_plain() {
    let zero = scalar("gpus", 0.0, json!({})).to_string();
    assert_eq!(parse_quantities(&zero).unwrap().to_string(), "gpus:0");
    let reserved = disk(json!({"role": "a"})).to_string();
    assert_eq!(
        parse_quantities(&reserved).unwrap_err().kind(),
        InvalidResources
    );
}

#[test]
fn a_call_takes_the_list_itself_or_a_string_that_holds_it() {
    let mut driver = Driver::new();
    let cpus = |count| scalar("cpus", count, json!({}));
    driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": cpus(4.0).to_string()}));
    driver.ok(json!({"call": "set_quota", "role": "eng", "limits": cpus(3.0)}));
    driver.ok(json!({"call": "add_framework", "framework": "web", "roles": ["eng"]}));
    assert_eq!(driver.allocate(0.0)["offers"][0]["resources"], "cpus:3");
    driver.ok(
        json!({"call": "accept", "offer": 1, "tasks": [{"task": "t", "resources": cpus(3.0)}]}),
    );
}
