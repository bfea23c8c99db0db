use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{LineError, Lines, decode};

const TEXT: &str = "zoë 🦀\r\n\nb\rc";
const LINES: [&str; 4] = ["zoë 🦀", "", "b", "c"];

fn read_all(source: impl Read, max_line_bytes: usize) -> Vec<String> {
    let mut lines = Lines::new(source, max_line_bytes).unwrap();
    let mut all = Vec::new();
    loop {
        match lines.next_line() {
            Ok(Some(line)) => all.push(line.to_owned()),
            Ok(None) => return all,
            Err(LineError::Io(error)) => panic!("{error}"),
            Err(error) => all.push(format!("{}: {error:?}", lines.number())),
        }
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn encodings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{text}");
    vec![
        text.into(),
        marked.bytes().collect(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ]
}

/// Gives one byte a read, like a slow pipe.
struct Trickle<R>(R);

impl<R: Read> Read for Trickle<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut buffer[..1])
    }
}

/// A pipe whose writer is waiting for our answer.
struct Silent;

impl Read for Silent {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        panic!("waited for input beyond the line")
    }
}

#[test]
fn every_encoding_gives_the_same_lines() {
    for bytes in encodings(TEXT) {
        assert_eq!(read_all(&bytes[..], 99), LINES);
        assert_eq!(read_all(Trickle(&bytes[..]), 99), LINES);
        assert_eq!(read_all(&gzip(&bytes)[..], 99), LINES);
    }
}

#[test]
fn a_line_is_given_without_waiting_for_more() {
    for bytes in ["{}\n", "{}\r\n"].into_iter().flat_map(encodings) {
        let mut lines = Lines::new(bytes.chain(Silent), 99).unwrap();
        assert_eq!(lines.next_line().unwrap(), Some("{}"));
        assert!(lines.may_wait());
    }
}

#[test]
fn a_buffered_line_needs_no_wait() {
    let mut lines = Lines::new(&b"one\r\ntwo\r\nthr"[..], 99).unwrap();
    lines.next_line().unwrap();
    assert!(!lines.may_wait());
    lines.next_line().unwrap();
    assert!(lines.may_wait());
}

#[test]
fn reading_goes_on_after_a_refused_line() {
    let bytes = b"1234\r\n123456789\r\n\xe9\nok";
    let expected = ["1234", "2: TooLong(4)", "3: NotText", "ok"];
    assert_eq!(read_all(&bytes[..], 4), expected);
    assert_eq!(read_all(Trickle(&bytes[..]), 4), expected);
}

#[test]
fn an_endless_line_is_refused() {
    let mut lines = Lines::new(io::repeat(b'x'), 99).unwrap();
    assert!(matches!(lines.next_line(), Err(LineError::TooLong(99))));
}

#[test]
fn utf16_without_a_mark_is_refused() {
    assert_eq!(read_all(&b"a\0\n\0"[..], 99)[0], "1: NotText");
    assert_eq!(read_all(&b"a\nb\0c"[..], 99), ["a", "b\0c"]);
}

#[test]
fn gzip_that_is_too_large_or_cut_short_is_refused() {
    let packed = gzip(&[b'x'; 1000]);
    let unpack = |bytes: &[u8], limit| {
        io::read_to_string(decode::to_utf8(bytes, limit)?).map(|text| text.len())
    };
    assert_eq!(unpack(&packed, 1000).unwrap(), 1000);
    assert!(
        unpack(&packed, 999)
            .unwrap_err()
            .to_string()
            .contains("limit of 999")
    );
    assert!(unpack(&packed[..packed.len() - 4], 1000).is_err());
}
