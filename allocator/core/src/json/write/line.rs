//! One line of JSON that is safe to print.

use std::fmt::{self, Write};

use serde::Serialize;

/// Writes one line, without its ending.
pub(super) fn line(value: &impl Serialize, out: &mut impl Write) -> fmt::Result {
    let json = serde_json::to_string(value).map_err(|_| fmt::Error)?;
    let mut written = 0;
    for (at, character) in json.char_indices().filter(|&(_, c)| acts_on_a_reader(c)) {
        write!(out, "{}\\u{:04x}", &json[written..at], u32::from(character))?;
        written = at + character.len_utf8();
    }
    out.write_str(&json[written..])
}

pub(in crate::json) fn to_line(value: &impl Serialize) -> String {
    let mut text = String::new();
    line(value, &mut text).expect("every key is text, and a string has room");
    text
}

/// Characters that JSON lets stand, but that start an escape sequence in a terminal, end a line for
/// some readers, or reorder the text around them.
fn acts_on_a_reader(character: char) -> bool {
    matches!(
        character,
        '\u{7f}'..='\u{9f}' | '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    )
}
