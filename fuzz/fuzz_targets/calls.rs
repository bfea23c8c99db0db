//! Any text as lines of JSON calls, and as Mesos's JSON form of resources.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use offerwheel::Resources;
use offerwheel::json::{Call, Session, error_line, parse_quantities, parse_resources};
use offerwheel_fuzz::mutate_lines;
use offerwheel_tests::nonsense::restore_and_use;
use serde_json::Value;

fuzz_target!(|bytes: &[u8]| {
    let mut session = Session::new();
    for line in bytes.split(|&byte| byte == b'\n') {
        if let Ok(text) = str::from_utf8(line) {
            read_resources(text);
        }
        let outcome = Call::from_bytes(line).and_then(|call| {
            let written: Call = call.to_string().parse().unwrap();
            assert_eq!(written.name(), call.name());
            session.play(&call)
        });
        let answer = match outcome {
            Ok(reply) => {
                session.allocator().audit().unwrap();
                reply.to_string()
            }
            Err(error) => error_line(1, &error),
        };
        assert!(!answer.contains(char::is_control), "{answer:?}");
        assert!(answer.parse::<Value>().unwrap().is_object());
    }
    restore_and_use(&session.save()).expect("what was saved opens");
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_lines(data, size, max_size, seed)
});

fn read_resources(text: &str) {
    if let Ok(resources) = parse_resources(text) {
        assert_eq!(resources.to_string().parse::<Resources>(), Ok(resources));
    }
    if let Ok(quantities) = parse_quantities(text) {
        assert_eq!(quantities.to_string().parse(), Ok(quantities));
    }
}
