//! Any bytes as each input of `offerwheel simulate`: jobs, nodes, a policy and `--cluster`.
#![no_main]

use std::fmt::{Debug, Display};

use libfuzzer_sys::fuzz_target;
use offerwheel_cli::simulate::input::{Source, parse_cluster, read_jobs, read_nodes, read_policy};
use offerwheel_fuzz::as_saved_on_windows;

const NAME: &str = "the-input";

fuzz_target!(|bytes: &[u8]| {
    let source = |bytes| Source::new(NAME, bytes);
    let other = as_saved_on_windows(bytes);
    let forms = (bytes, other.as_deref());
    for role_by in [None, Some("group/user")] {
        check(forms, |bytes| read_jobs(source(bytes)?, role_by));
    }
    check(forms, |bytes| read_nodes(source(bytes)?));
    check(forms, |bytes| read_policy(source(bytes)?));
    if let Ok(text) = str::from_utf8(bytes) {
        drop(parse_cluster(&[text.to_owned()]));
    }
});

/// A refusal must say which file it is about. What is taken must read the same in its other form.
fn check<'a, T: Debug, E: Display>(
    (bytes, other): (&'a [u8], Option<&'a [u8]>),
    read: impl Fn(&'a [u8]) -> Result<T, E>,
) {
    match (read(bytes), other) {
        (Err(error), _) => assert!(format!("{error:#}").contains(NAME), "{error:#}"),
        (Ok(value), Some(other)) => {
            let again = read(other).unwrap_or_else(|error| panic!("{error:#}"));
            assert_eq!(format!("{again:?}"), format!("{value:?}"));
        }
        (Ok(_), None) => {}
    }
}
