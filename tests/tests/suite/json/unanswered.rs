//! A framework that does not answer its offers.

use offerwheel::json::Session;
use serde_json::json;

use super::Driver;

fn is_unresponsive(driver: &Driver) -> bool {
    let restored = Session::restore(&driver.0.save()).unwrap();
    let mut frameworks = restored.allocator().frameworks();
    frameworks.any(|framework| framework.is_unresponsive())
}

#[test]
fn it_is_unresponsive_once_its_second_chance_has_timed_out_and_until_it_answers() {
    for answer in [
        json!({"call": "decline", "offer": 4}),
        json!({"call": "accept", "offer": 4, "tasks": [{"task": "t", "resources": "cpus:1"}]}),
        json!({"call": "deactivate_framework", "framework": "web"}),
        json!({"call": "remove_framework", "framework": "web"}),
    ] {
        let mut driver = Driver::with_offer();
        driver.ok(json!({"call": "configure", "offer_timeout": 60}));
        driver.ok(json!({"call": "add_agent", "agent": "a2", "resources": "cpus:4"}));
        // Offers 1 and 2 time out at 60 and 70, and their agents are offered again at 70 and 80.
        for at in [10.0, 60.0, 70.0, 80.0] {
            driver.allocate(at);
            assert!(!is_unresponsive(&driver), "at {at}");
        }
        driver.allocate(130.0);
        assert!(is_unresponsive(&driver));
        driver.ok(answer);
        assert!(!is_unresponsive(&driver));
    }
}
