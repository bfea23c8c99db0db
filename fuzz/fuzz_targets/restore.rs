//! Saved states with nonsense inside. The length and the checksum are put right, or the fuzzer
//! would never get past them.
#![no_main]

use libfuzzer_sys::fuzz_target;
use offerwheel_tests::nonsense::{resealed, restore_and_use};

fuzz_target!(|bytes: &[u8]| {
    let _ = restore_and_use(&resealed(bytes));
});
