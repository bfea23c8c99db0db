//! What several targets share.

mod alter;
mod lines;

pub use alter::{Alteration, Donors};
pub use lines::mutate_lines;

/// The same text with a byte order mark and CRLF, if it is printable ASCII in lines.
pub fn as_saved_on_windows(bytes: &[u8]) -> Option<Vec<u8>> {
    let is_plain = (bytes.iter()).all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
    let text = str::from_utf8(bytes).ok().filter(|_| is_plain)?;
    Some(format!("\u{feff}{}", text.replace('\n', "\r\n")).into())
}
