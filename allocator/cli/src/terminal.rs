//! Writing users' text to a terminal without letting it act as anything but text.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

/// Spells out the characters that would move the cursor, start an escape sequence or reorder the
/// text around them.
pub(crate) fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// The same JSON value, with those characters as `\u` escapes. A serializer has done so for the
/// ones below the space, and the rest can only be inside strings.
pub(crate) fn safe_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character > ' ' && is_unsafe(character) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Writes one [`safe`] line to standard error.
pub(crate) fn note(message: impl Display) {
    // Unlike `eprintln!`, this does not panic when standard error is closed.
    let _ = writeln!(io::stderr(), "{}", safe(&message.to_string()));
}

fn is_unsafe(character: char) -> bool {
    let steers_layout = matches!(
        character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    );
    character.is_control() || steers_layout
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_marks_are_spelled_out() {
        assert_eq!(safe("a\x1b[2J\n\u{202e}"), r"a\u{1b}[2J\n\u{202e}");
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        assert_eq!(safe(r#"Zoë's "研究" \ 1"#), r#"Zoë's "研究" \ 1"#);
    }
}
