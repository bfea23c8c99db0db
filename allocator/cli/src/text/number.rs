//! Numbers, with a decimal point or a decimal comma and with or without thousands marks.

use super::fault::{Fault, Quoted};

/// Reads the numbers of one file.
///
/// `1,250` may be one and a quarter or over a thousand. It is read as a decimal, and
/// [`Numbers::doubt`] says at the end whether the rest of the file bore that out.
#[derive(Debug, Default)]
pub(crate) struct Numbers {
    point: Evidence,
    comma: Evidence,
    /// The line that is being read.
    pub(crate) line: u64,
}

#[derive(Debug, Default)]
struct Evidence {
    is_decimal_mark: bool,
    first_ambiguous: Option<(u64, String)>,
}

impl Numbers {
    /// A finite number that is not negative.
    pub(crate) fn read(&mut self, text: &str) -> Result<f64, Fault> {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        match self.unsigned(digits).filter(|value| value.is_finite()) {
            None => Err(Fault::Unusable(format!("{} is not a number", Quoted(text)))),
            Some(value) if value > 0.0 && text.starts_with('-') => {
                Err(Fault::Unusable(format!("{} is negative", Quoted(text))))
            }
            Some(value) => Ok(value),
        }
    }

    /// The line and cause of a number that may have been misread. A point is trusted without
    /// evidence only if `point_is_usual` in this kind of file.
    pub(crate) fn doubt(&self, point_is_usual: bool) -> Option<(u64, String)> {
        let point = self.point.is_decimal_mark;
        let comma = self.comma.is_decimal_mark;
        let trusts_point = !comma && (point || point_is_usual);
        let trusts_comma = comma && !point;
        let points = self.point.first_ambiguous.iter().filter(|_| !trusts_point);
        let commas = self.comma.first_ambiguous.iter().filter(|_| !trusts_comma);
        let (line, text) = points.chain(commas).min()?;
        let whole = text.replace(['.', ','], "");
        let cause = format!(
            "`{text}` could be a decimal or have a thousands mark; write {whole}, or {text}0 for the decimal"
        );
        Some((*line, cause))
    }

    pub(crate) fn has_decimal_mark(&self, mark: char) -> bool {
        if mark == '.' {
            &self.point
        } else {
            &self.comma
        }
        .is_decimal_mark
    }

    /// Takes in what other numbers of the same file have shown of its decimal mark.
    pub(crate) fn learn_from(&mut self, others: &Self) {
        self.point.is_decimal_mark |= others.point.is_decimal_mark;
        self.comma.is_decimal_mark |= others.comma.is_decimal_mark;
    }

    fn unsigned(&mut self, text: &str) -> Option<f64> {
        if !text.starts_with(|first: char| first.is_ascii_digit() || first == '.' || first == ',') {
            return None;
        }
        if text.contains(['e', 'E']) {
            return text.replace(',', ".").parse().ok();
        }
        let Some(at) = text.rfind(['.', ',']) else {
            return text.parse().ok().or_else(|| ungrouped(text)?.parse().ok());
        };
        let whole = &text[..at];
        let fraction = &text[at + 1..];
        let mark = char::from(text.as_bytes()[at]);
        let (this, other) = match mark {
            '.' => (&mut self.point, &mut self.comma),
            _ => (&mut self.comma, &mut self.point),
        };
        if whole.contains(mark) {
            let value = ungrouped(text)?.parse().ok()?;
            other.is_decimal_mark = true;
            return Some(value);
        }
        let value = format!("{}.{fraction}", ungrouped(whole)?).parse().ok()?;
        if ungrouped(text).is_some() && whole.len() <= 3 {
            this.first_ambiguous
                .get_or_insert_with(|| (self.line, text.to_owned()));
        } else {
            this.is_decimal_mark = true;
        }
        Some(value)
    }
}

/// Whether it is like `65,536`, with one `mark` that may be for thousands or for decimals.
pub(crate) fn could_be_grouped(text: &str, mark: char) -> bool {
    let whole = text
        .split_once(mark)
        .map(|(whole, fraction)| (whole.len(), fraction.len()));
    matches!(whole, Some((1..=3, 3))) && ungrouped(text).is_some()
}

/// The digits of a whole number, if any marks in it stand between groups of three.
fn ungrouped(text: &str) -> Option<String> {
    let mut groups = text.split(['.', ',', '\'', ' ', '\u{a0}', '\u{202f}']);
    let mut digits = groups.next()?.to_owned();
    let can_lead = (1..=3).contains(&digits.len()) && !digits.starts_with('0');
    for group in groups {
        if !can_lead || group.len() != 3 {
            return None;
        }
        digits.push_str(group);
    }
    digits
        .bytes()
        .all(|byte| byte.is_ascii_digit())
        .then_some(digits)
}

/// Splits `16 Gi` into its number and its unit.
pub(crate) fn split_unit(text: &str) -> (&str, &str) {
    let number = text.trim_end_matches(|last: char| last.is_ascii_alphabetic());
    match number.trim_end() {
        "" => (text, ""),
        trimmed => (trimmed, &text[number.len()..]),
    }
}
