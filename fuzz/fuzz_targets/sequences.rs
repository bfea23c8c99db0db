//! Well-formed calls in any order, served to replicas that must stay alike and end up empty.
#![no_main]

use libfuzzer_sys::fuzz_target;
use offerwheel_tests::{Generator, Replicas};

fuzz_target!(|bytes: &[u8]| {
    Replicas::run(Generator::any(bytes, 0));
});
