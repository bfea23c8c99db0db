//! What a backup has, and what it says of itself.

use offerwheel::json::Session;

use super::group::Group;
use crate::served::{add_agents, eventually};

#[test]
fn the_survivors_of_a_lost_majority_give_every_acknowledged_call() {
    let mut group = Group::of(3);
    group.settle(3);
    let mut client = group.client();
    client.call(&add_agents(0..1));
    eventually(|| (backup(&group, group.leader()) == (1, "current".into())).then_some(()));
    client.call(&add_agents(1..2));
    (0..3).for_each(|member| group.kill(member));

    // A majority has the call, and has had no time to store that it is committed.
    let mut with_all = 0;
    for member in 0..3 {
        group.start(member);
        let (agents, age) = backup(&group, member);
        assert_eq!(age, "may-be-stale");
        assert!(group.log(member).contains("may lack acknowledged calls"));
        with_all += usize::from(agents == 2);
        group.kill(member);
    }
    assert!(with_all >= 2, "only {with_all} gave the last call");
}

/// How many agents a member's backup has, and its header.
fn backup(group: &Group, member: usize) -> (usize, String) {
    let get = || group.client().get(member, "/v1/backup");
    let mut response = eventually(|| get().filter(|response| response.status() == 200));
    let session = Session::restore(&response.body_mut().read_to_vec().unwrap()).unwrap();
    let age = response.headers()["offerwheel-backup"].to_str().unwrap();
    (session.allocator().stats().agents, age.to_owned())
}
