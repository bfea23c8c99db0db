//! What the page reads from the state. Each view is one pass at most, and describes only one page.

mod agents;
mod devices;
mod groups;
mod occupancy;
mod requests;
mod scene;
mod tasks;

use offerwheel::{Allocator, Time};
use serde_json::Value;

use super::query::{Show, View};
pub(super) use requests::Waiter;
use scene::Scene;

pub(super) fn read(allocator: &Allocator, view: &View, now: Time) -> Value {
    let scene = Scene {
        allocator,
        view,
        now,
        agent: (view.agent.as_ref()).and_then(|name| allocator.agent(allocator.find_agent(name)?)),
    };
    match view.show {
        Show::Agents => agents::agents(&scene),
        Show::Attributes => groups::attributes(&scene),
        Show::Bookings => requests::bookings(&scene),
        Show::Devices => devices::devices(&scene),
        Show::Filters => tasks::filters(&scene),
        Show::Groups => groups::groups(&scene),
        Show::Maintenance => agents::maintenance(&scene),
        Show::Offers => tasks::offers(&scene),
        Show::Requests => requests::requests(&scene),
        Show::Tasks => tasks::tasks(&scene),
    }
}
