//! The policy files of earlier releases are still read.

use super::Folder;

#[test]
fn a_policy_that_names_the_rules_runs_as_it_would_without_them_and_gets_a_warning() {
    let policy = include_str!("../../released/policy.toml");
    let run = |text: &str| Folder::with(&[("policy", text)]).run("--policy policy --json");
    let without = run(&policy.replace("rules = 2", ""));
    assert!(without.status.success());
    assert!(!String::from_utf8(without.stderr).unwrap().contains("rules"));
    for rules in ["rules = 1", "rules = 2"] {
        let with = run(&policy.replace("rules = 2", rules));
        assert_eq!(with.stdout, without.stdout);
        let warnings = String::from_utf8(with.stderr).unwrap();
        assert!(warnings.contains("warning: rules is ignored"), "{warnings}");
    }
}
