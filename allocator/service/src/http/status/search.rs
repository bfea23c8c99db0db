//! Finding a name by a part of it, in any case.

use offerwheel::Attributes;
use serde::Deserialize;

/// The text that is looked for, in lower case. An empty text finds everything.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub(super) struct SearchText(String);

/// How well something fits a search, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relevance {
    /// The text is its whole name.
    Name,
    /// The text is the whole of something else about it, such as its rack.
    Detail,
    Part,
}

impl From<String> for SearchText {
    fn from(text: String) -> Self {
        Self(text.trim().to_lowercase())
    }
}

impl SearchText {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How well the search fits a name or its details. `details` is not called if the whole name
    /// fits.
    pub(super) fn relevance(
        &self,
        name: &str,
        details: impl FnOnce(&Self) -> Option<Relevance>,
    ) -> Option<Relevance> {
        if self.is_empty() {
            return Some(Relevance::Part);
        }
        match find(&self.0, name, Relevance::Name) {
            Some(Relevance::Name) => Some(Relevance::Name),
            part => details(self).or(part),
        }
    }

    pub(super) fn in_details<'a>(
        &self,
        details: impl IntoIterator<Item = &'a str>,
    ) -> Option<Relevance> {
        let fits = details.into_iter();
        fits.filter_map(|it| find(&self.0, it, Relevance::Detail))
            .min()
    }

    /// Finds a key, a value, or both as in `rack:r1`.
    pub(super) fn in_attributes(&self, attributes: &Attributes) -> Option<Relevance> {
        let pair = self.0.split_once(':');
        let fits = attributes.iter().filter_map(|(key, value)| match pair {
            Some((its_key, its_value))
                if find(its_key, key, Relevance::Detail) == Some(Relevance::Detail) =>
            {
                find(its_value.trim_start(), value, Relevance::Detail)
            }
            _ => self.in_details([key, value]),
        });
        fits.min()
    }
}

/// Looks for `lower` in `text`, ignoring case. It gives `whole` if it is all of the text, and
/// [`Relevance::Part`] if it is a part.
fn find(lower: &str, text: &str, whole: Relevance) -> Option<Relevance> {
    // Nearly every name is ASCII, and needs no copy.
    let (is_found, length) = if text.is_ascii() {
        let mut windows = text.as_bytes().windows(lower.len().max(1));
        let is_found =
            lower.is_empty() || windows.any(|it| it.eq_ignore_ascii_case(lower.as_bytes()));
        (is_found, text.len())
    } else {
        let text = text.to_lowercase();
        (text.contains(lower), text.len())
    };
    is_found.then_some(if length == lower.len() {
        whole
    } else {
        Relevance::Part
    })
}
