use offerwheel_service::Service;
use serde_json::{Value, json};

use crate::server::*;

#[test]
fn the_state_comes_in_pages_as_the_list_call_gives_them() {
    let server = Server::start(Service::new());
    server.calls(&["a1", "a2", "a 3"].map(add_agent));
    let first = server.json("/v1/state/agents?limit=2");
    let call = json!({"call": "list", "what": "agents", "limit": 2});
    assert_eq!(first, server.calls(&[call])[0]);

    let after = first["next"].as_str().unwrap();
    let second = server.json(&format!("/v1/state/agents?limit=2&after={after}"));
    let names = |page: &Value| {
        let agents = page["list"].as_array().unwrap().iter();
        Vec::from_iter(agents.map(|it| it["agent"].clone()))
    };
    assert_eq!(
        [names(&first), names(&second)].concat(),
        ["a1", "a2", "a 3"]
    );
    assert_eq!(second.get("next"), None);
    assert_eq!(names(&server.json("/v1/state/agents?agent=a%203")), ["a 3"]);
}

#[test]
fn a_query_that_makes_no_sense_is_refused() {
    let server = Server::start(Service::new());
    for (query, expected) in [
        ("tasks?limit=many", "400 bad_request"),
        ("tasks?colour=red", "400 bad_request"),
        ("things", "400 bad_request"),
        ("tasks?after=x", "400 bad_request"),
        ("tasks?framework=web", "404 unknown_framework"),
        ("tasks?agent=a1", "404 unknown_agent"),
    ] {
        assert_eq!(refusal(server.get(&format!("/v1/state/{query}"))), expected);
    }
}
