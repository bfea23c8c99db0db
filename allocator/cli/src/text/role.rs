//! Turning the names of users and groups into roles, without ever merging two.

use std::collections::HashMap;
use std::fmt::Write;

use offerwheel::Role;
use unicode_normalization::UnicodeNormalization;

/// Stands for an empty name. No other name maps to it, since `%` itself is always encoded.
const UNNAMED: &str = "%none";

/// The role whose parts are these names, each percent-encoded as far as it must be.
pub(crate) fn role_of<'a>(names: impl IntoIterator<Item = &'a str>) -> offerwheel::Result<Role> {
    let mut path = String::new();
    for name in names {
        if !path.is_empty() {
            path.push('/');
        }
        push_part(&mut path, name);
    }
    path.parse()
}

/// Pairs of names that differ only in letter case, Unicode form, a final full stop, or a space
/// that does not break.
pub(crate) fn lookalikes<'a>(
    names: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let mut seen = HashMap::new();
    names.into_iter().filter_map(move |name| {
        let look: String = name.trim_end_matches('.').nfkc().collect();
        let look = look
            .replace("./", "/")
            .replace("%C2%A0", "%20")
            .to_lowercase();
        Some((seen.insert(look, name)?, name))
    })
}

fn push_part(path: &mut String, name: &str) {
    if name.is_empty() {
        return path.push_str(UNNAMED);
    }
    let starts_badly = matches!(name, "." | ".." | "*") || name.starts_with('-');
    for (at, character) in name.char_indices() {
        let is_barred = character.is_whitespace()
            || character.is_control()
            || "%/(),;:=[]{}".contains(character);
        if is_barred || (at == 0 && starts_badly) {
            for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                write!(path, "%{byte:02X}").expect("writing to a string cannot fail");
            }
        } else {
            path.push(character);
        }
    }
}
