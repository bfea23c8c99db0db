//! The regular expressions of constraints.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use regex::{Regex, RegexBuilder};

use super::error::{Error, ErrorKind, Result};
use super::limits::MAX_REGEX_BYTES;
use super::text::{check_length, quoted};

/// A test of a whole value. Patterns are equal if they were written alike.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    given: Arc<str>,
    whole: Regex,
}

impl Pattern {
    pub(super) fn new(given: &str) -> Result<Self> {
        // The size limit comes too late for a long pattern: each `\w` is expanded before it
        // applies.
        check_length(given, "regular expression")?;
        let whole = compile(given).or_else(|error| match error {
            // A few repeats of a Unicode class are too large already, so fall back to ASCII, as
            // Mesos has.
            regex::Error::CompiledTooBig(_) => compile(&with_ascii_classes(given)),
            error => Err(error),
        });
        Ok(Self {
            whole: whole.map_err(|error| regex_error(given, &error))?,
            given: given.into(),
        })
    }

    pub(super) fn is_match(&self, value: &str) -> bool {
        self.whole.is_match(value)
    }

    pub(crate) fn as_given(&self) -> &str {
        &self.given
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.as_given() == other.as_given()
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_given().hash(state);
    }
}

fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    let build = |text: &str| RegexBuilder::new(text).size_limit(MAX_REGEX_BYTES).build();
    // The pattern is compiled alone first, since `a)|(b` would look well formed inside the anchors.
    build(pattern)?;
    build(&format!(r"\A(?:{pattern})\z"))
}

fn with_ascii_classes(pattern: &str) -> String {
    const CLASSES: [(&str, &str); 4] = [
        (r"\w", "[[:word:]]"),
        (r"\W", "[[:^word:]]"),
        (r"\d", "[[:digit:]]"),
        (r"\D", "[[:^digit:]]"),
    ];
    let rewrite = |piece: &str| {
        (CLASSES.iter()).fold(piece.to_owned(), |piece, (from, to)| {
            piece.replace(from, to)
        })
    };
    // An escaped backslash begins no class.
    Vec::from_iter(pattern.split(r"\\").map(rewrite)).join(r"\\")
}

fn regex_error(pattern: &str, error: &regex::Error) -> Error {
    let pattern = quoted(pattern);
    if matches!(error, regex::Error::CompiledTooBig(_)) {
        let message =
            format!("the regular expression {pattern} takes over {MAX_REGEX_BYTES} bytes");
        return Error::new(ErrorKind::LimitExceeded, message);
    }
    // Only the report's last line is used, as the others repeat the pattern unescaped.
    let report = error.to_string();
    let cause = report
        .lines()
        .last()
        .unwrap_or_default()
        .trim_start_matches("error: ");
    Error::new(
        ErrorKind::InvalidConstraint,
        format!("{pattern} is not a regular expression: {cause}"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_ascii_only_where_unicode_would_be_too_large() {
        let matches = |pattern, value| Pattern::new(pattern).unwrap().is_match(value);
        assert!(matches(r"\w+", "zoë"));
        assert!(matches(r"[\w-]{1,63}\..*", "node-7_a.zoë"));
        assert!(!matches(r"[\w-]{1,63}", "zoë"));
        assert!(matches(r"\w{1,63}\\w", r"a\w"));
    }
}
