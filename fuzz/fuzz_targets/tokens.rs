//! Any bytes as the file of `offerwheel serve --tokens`.
#![no_main]

use libfuzzer_sys::fuzz_target;
use offerwheel_cli::read_tokens;
use offerwheel_cli::simulate::input::Source;
use offerwheel_fuzz::as_saved_on_windows;
use offerwheel_service::{Token, Tokens};

const NAME: &str = "the-input";

fuzz_target!(|bytes: &[u8]| {
    let own = Token::new("the-secret-of-the-token-file").unwrap();
    let read = |bytes: &[u8]| read_tokens(Source::new(NAME, bytes)?, Some(&own));
    let entries = read(bytes);
    if let Some(other) = as_saved_on_windows(bytes) {
        assert_eq!(read(&other).as_ref().ok(), entries.as_ref().ok());
    }
    match entries {
        Ok(entries) => drop(Tokens::new(entries)),
        Err(error) => assert!(format!("{error:#}").contains(NAME), "{error:#}"),
    }
});
