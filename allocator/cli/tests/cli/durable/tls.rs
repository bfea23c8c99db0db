//! A group that speaks TLS. `mixed` puts one through every fault.

use std::fs;
use std::process::Command;

use rcgen::CertificateParams;

use super::directory::assert_refused;
use super::group::Group;
use super::load::{STATS, stats};
use crate::certificates::{Authority, TRUSTED, loopback};
use crate::served::{add_agents, eventually};

#[test]
fn a_group_moves_to_tls_one_member_at_a_time_and_keeps_its_data() {
    let mut group = Group::of(3);
    group.await_voters(3);
    group.client().call(&add_agents(0..2));
    let mut plain = group.client();
    group.secure();
    for member in 0..3 {
        assert_eq!(group.stop(member), Some(0));
        group.start(member);
        if member == 0 {
            group.await_log(1, "it speaks TLS, and this member does not");
            plain.addresses.remove(0);
            plain.call(&add_agents(2..3));
        }
    }
    group.settle(3);
    assert_eq!(stats(&group.client().replies(STATS))["agents"], 3);
}

#[test]
fn members_are_reached_by_name_and_redirect_to_https() {
    let mut group = Group::plan(3);
    group.secure();
    for peer in &mut group.peers {
        *peer = peer.replace("127.0.0.1", "localhost");
    }
    (0..3).for_each(|member| group.start(member));
    group.await_voters(3);
    eventually(|| {
        let leader = group.leader();
        let response = group.client().post((leader + 1) % 3, None, STATS)?;
        let expected = format!("https://{}/v1/calls", group.peers[leader]);
        (response.headers().get("location")? == &expected).then_some(())
    });
}

#[test]
fn a_member_that_another_authority_vouches_for_is_told_nothing() {
    let mut group = Group::plan(2);
    group.secure();
    group.start(0);
    Authority::new("another").issue(loopback(), group.folder.path());
    group.start(1);
    (0..2).for_each(|member| group.await_log(member, "UnknownIssuer"));
}

#[test]
fn a_member_does_not_start_with_what_the_others_would_refuse() {
    let mut group = Group::plan(3);
    group.peers[1] = "alloc-2.invalid:7070".into();
    assert_refused(
        &mut group.command(0),
        "give --tls-cert and --tls-key, or --plaintext: alloc-2.invalid:7070",
    );
    for address in [
        "alloc-2",
        "alloc 2:7070",
        "http://alloc-2:7070",
        "alloc-2:0",
    ] {
        group.peers[1] = address.into();
        assert_refused(&mut group.command(0), "is not a host and a port");
    }

    let mut group = Group::plan(3);
    group.secure();
    let without = |flag: &str| {
        let whole = group.command(0);
        let mut args = Vec::from_iter(whole.get_args());
        let at = args.iter().position(|arg| *arg == flag).unwrap();
        args.drain(at..at + 2);
        let mut command = Command::new(whole.get_program());
        command.args(args);
        command
    };
    for flag in ["--tls-ca", "--token-file"] {
        assert_refused(&mut without(flag), flag);
    }

    let folder = group.folder.path();
    let trusted = fs::read(folder.join("ca.pem")).unwrap();
    Authority::new("another").issue(loopback(), folder);
    fs::write(folder.join("ca.pem"), trusted).unwrap();
    assert_refused(
        &mut group.command(0),
        "cert.pem: the other members would not trust it",
    );
    TRUSTED.issue(
        CertificateParams::new(["localhost".into()]).unwrap(),
        folder,
    );
    assert_refused(&mut group.command(0), "it must name 127.0.0.1");
}
