use std::fmt;
use std::sync::Arc;

use super::error::Result;
use super::text::check_length;

/// The caller's own name for a task, a group or a request: a number or a text.
///
/// The allocator hands it back wherever it names the thing. The number 7 and the text `"7"` are
/// different keys.
///
/// ```
/// # use offerwheel::*;
/// assert_eq!(Key::from("train").as_text(), Some("train"));
/// assert_eq!(Key::from(7).as_number(), Some(7));
/// assert_ne!(Key::from(7), Key::from("7"));
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Form);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Form {
    Number(u64),
    Text(Arc<str>),
}

impl Key {
    /// The number, if it was made from one.
    pub fn as_number(&self) -> Option<u64> {
        match self.0 {
            Form::Number(number) => Some(number),
            Form::Text(_) => None,
        }
    }

    /// The text, if it was made from one.
    pub fn as_text(&self) -> Option<&str> {
        match &self.0 {
            Form::Number(_) => None,
            Form::Text(text) => Some(text),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.as_text()
            .map_or(Ok(()), |text| check_length(text, "key"))
    }
}

impl From<u64> for Key {
    fn from(number: u64) -> Self {
        Self(Form::Number(number))
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Self(Form::Text(text.into()))
    }
}

impl From<String> for Key {
    fn from(text: String) -> Self {
        Self(Form::Text(text.into()))
    }
}

impl From<&String> for Key {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<&Key> for Key {
    fn from(key: &Key) -> Self {
        key.clone()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Number(number) => fmt::Display::fmt(number, f),
            Form::Text(text) => fmt::Display::fmt(text, f),
        }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Number(number) => fmt::Debug::fmt(number, f),
            Form::Text(text) => fmt::Debug::fmt(text, f),
        }
    }
}
