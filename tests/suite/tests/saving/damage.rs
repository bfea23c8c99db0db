//! Bytes that are not a whole saved state are refused, with the reason.

use offerwheel::json::Session;
use offerwheel::{Allocator, ErrorKind};
use offerwheel_tests::nonsense::{resealed, restore_and_use};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::released::SAVED;
use crate::seeded::seeded;

const HEADER_BYTES: usize = 21;

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let whole = &SAVED[0].session;
    for length in 0..whole.len() {
        assert!(refusal(&whole[..length]).contains("cut short"));
    }
    for bit in 0..8 * whole.len() {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        let why = refusal(&bytes);
        assert!(bit / 8 < HEADER_BYTES || why.contains("checksum"), "{why}");
    }
    assert!(refusal(&[whole, &b"\n"[..]].concat()).contains("damaged"));
}

#[test]
fn a_later_format_and_other_kinds_of_file_are_named() {
    let mut later = SAVED[0].session.clone();
    later[11] = 200;
    assert!(refusal(&resealed(&later)).contains("version 200 of the format"));
    assert!(refusal(&SAVED[0].allocator).contains("of an allocator, not of a session"));
    assert!(refusal(br#"{"call":"begin"}"#).contains("not a state that offerwheel saved"));
    let error = Allocator::restore(&SAVED[0].session).unwrap_err();
    assert!(error.to_string().contains("of a session, not of an"));
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn nonsense_with_the_right_checksum_is_refused_or_does_no_harm(
        which: Index,
        edits in prop::collection::vec((any::<Index>(), prop_oneof![0..4u8, any::<u8>()]), 1..3),
    ) {
        let mut bytes = which.get(&SAVED).session.clone();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes[HEADER_BYTES..]) = byte;
        }
        if let Err(error) = restore_and_use(&resealed(&bytes)) {
            prop_assert_eq!(error.kind(), ErrorKind::InvalidSave);
        }
    }
}

fn refusal(bytes: &[u8]) -> String {
    let error = Session::restore(bytes).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidSave);
    error.to_string()
}
