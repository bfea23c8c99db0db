//! Calls and fields that version 1 of the rules lacks.
//!
//! A line is read before any session sees it, and so with no idea of the version. The reader notes
//! what is new, and the session judges.

use super::json::Field;
use crate::{Error, ErrorKind, Result, Rules};

/// The first thing in a line that needs version 2, if any: what it is, and its name.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::json) struct Additions(Option<(&'static str, &'static str)>);

impl Additions {
    pub(super) fn note_call(&mut self, name: &'static str) {
        self.0.get_or_insert(("call", name));
    }

    /// Even a `null` counts, since version 1 refuses every field that it does not know.
    pub(super) fn note<const N: usize>(&mut self, fields: [Field<'_>; N]) {
        if let Some(field) = fields.into_iter().find(|field| field.is_written()) {
            self.0.get_or_insert(("field", field.name()));
        }
    }

    pub(in crate::json) fn check(self, rules: Rules) -> Result<()> {
        const BEGIN: &str = r#"{"call":"begin","version":2}"#;
        match self.0 {
            Some((what, name)) if rules == Rules::V1 => {
                let message = format!(
                    "the {what} {name:?} is not in version 1 of the rules; start with {BEGIN}"
                );
                Err(Error::new(ErrorKind::InvalidCall, message))
            }
            _ => Ok(()),
        }
    }
}
