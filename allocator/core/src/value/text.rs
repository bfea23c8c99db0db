//! What names may look like, and how to show a user's text in a message.

use super::error::{Result, bail};
use super::limits::MAX_NAME_BYTES;

/// Whether `c` may stand in a resource name, label or role.
pub(super) fn is_word_char(c: char) -> bool {
    !c.is_whitespace() && !c.is_control() && !"(),;:=[]{}".contains(c)
}

/// A set's items may also have colons, as the addresses of devices do.
pub(super) fn is_set_item_char(c: char) -> bool {
    is_word_char(c) || c == ':'
}

/// Checks text that must survive printing and parsing as part of a resource.
pub(super) fn check_word(text: &str, what: &str) -> Result<()> {
    check_chars(text, what, is_word_char)
}

pub(super) fn check_chars(text: &str, what: &str, allowed: fn(char) -> bool) -> Result<()> {
    check_name(text, what)?;
    match text.chars().find(|&c| !allowed(c)) {
        Some(c) => bail!(
            InvalidName,
            "the {what} {} may not contain {c:?}",
            quoted(text)
        ),
        None => Ok(()),
    }
}

/// Checks a free-form name, such as an agent's.
pub(crate) fn check_name(text: &str, what: &str) -> Result<()> {
    if text.is_empty() {
        bail!(InvalidName, "the {what} is empty");
    }
    check_length(text, what)
}

pub(crate) fn check_length(text: &str, what: &str) -> Result<()> {
    if text.len() > MAX_NAME_BYTES {
        bail!(
            LimitExceeded,
            "the {what} {} is over {MAX_NAME_BYTES} bytes long",
            quoted(text)
        );
    }
    Ok(())
}

/// `text` in quotes, escaped, and shortened if it is long.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 64;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The non-blank pieces of `text` between one-byte `separators`, trimmed, each with its offset.
pub(super) fn pieces<'a>(
    text: &'a str,
    separators: &[char],
) -> impl Iterator<Item = (usize, &'a str)> {
    let mut next = 0;
    text.split(separators).filter_map(move |piece| {
        let offset = next + (piece.len() - piece.trim_start().len());
        next += piece.len() + 1;
        Some((offset, piece.trim())).filter(|(_, piece)| !piece.is_empty())
    })
}
