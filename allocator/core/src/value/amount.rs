use std::fmt;
use std::str::FromStr;

use super::error::{Error, Result, bail};

/// An exact amount of a scalar resource: a whole number of thousandths.
///
/// ```
/// # use offerwheel::Amount;
/// let amount: Amount = "2.5".parse()?;
/// assert_eq!(amount.as_thousandths(), 2500);
/// assert!("0.0001".parse::<Amount>().is_err()); // It would vanish.
/// # Ok::<(), offerwheel::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(u64);

impl Amount {
    /// Nothing.
    pub const ZERO: Self = Self(0);
    pub(super) const MAX: Self = Self(1_000_000_000_000_000_000);

    /// The amount `thousandths / 1000`.
    pub const fn from_thousandths(thousandths: u64) -> Self {
        Self(thousandths)
    }

    /// A whole amount.
    pub const fn from_units(units: u64) -> Self {
        Self(units.saturating_mul(1000))
    }

    /// The amount times 1000.
    pub const fn as_thousandths(self) -> u64 {
        self.0
    }

    /// The nearest floating-point number.
    pub fn as_f64(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    pub(super) fn checked(self) -> Result<Self> {
        if self > Self::MAX {
            bail!(
                LimitExceeded,
                "an amount is above the limit of {}",
                Self::MAX
            );
        }
        Ok(self)
    }
}

/// Reads a decimal, with an exponent or without, and rounds it to the nearest thousandth.
impl FromStr for Amount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        // Floating-point arithmetic can leave a zero with a sign.
        let is_zero = |digits: &&str| digits.bytes().all(|b| b == b'0' || b == b'.');
        let mantissa = (mantissa.strip_prefix('-').filter(is_zero)).unwrap_or(mantissa);
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = || whole.bytes().chain(fraction.bytes());
        let well_formed = digits().next().is_some() && digits().all(|b| b.is_ascii_digit());
        let (true, Ok(exponent)) = (well_formed, exponent.parse::<i16>()) else {
            bail!(
                InvalidResources,
                "expected a number of zero or more, such as 2.5"
            );
        };

        // Counting digits, not converting to a float, keeps large amounts exact.
        let kept = whole.len() as i64 + i64::from(exponent) + 3;
        // Twenty zeros take any amount but zero past the limit, so more would only cost time.
        let kept = kept.min(mantissa.len() as i64 + 20);
        let mut padded = digits()
            .map(|b| u64::from(b - b'0'))
            .chain(std::iter::repeat(0));
        let truncated = (padded.by_ref().take(kept.max(0) as usize)).fold(0u64, |sum, digit| {
            sum.saturating_mul(10).saturating_add(digit)
        });
        let rounds_up = kept >= 0 && padded.next() >= Some(5);
        let amount = Self(truncated.saturating_add(u64::from(rounds_up)));
        if amount == Self::ZERO && digits().any(|b| b != b'0') {
            bail!(
                InvalidResources,
                "the amount would round to zero; the smallest is 0.001"
            );
        }
        amount.checked()
    }
}

/// Rounds as parsing the number's shortest decimal form would.
impl TryFrom<f64> for Amount {
    type Error = Error;

    fn try_from(units: f64) -> Result<Self> {
        if units == 0.0 {
            Ok(Self::ZERO)
        } else {
            format!("{units:e}").parse()
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = self.0 / 1000;
        let thousandths = self.0 % 1000;
        if thousandths == 0 {
            return fmt::Display::fmt(&units, f);
        }
        f.pad_integral(
            true,
            "",
            format!("{units}.{thousandths:03}").trim_end_matches('0'),
        )
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_round_to_the_nearest_thousandth() {
        let cases = [
            ("100", "100"),
            ("0", "0"),
            ("-0.0", "0"),
            (".5", "0.5"),
            ("1.0", "1"),
            ("0.0005", "0.001"),
            ("1.2344", "1.234"),
            ("0.9999", "1"),
            ("1.5e3", "1500"),
            ("25E-3", "0.025"),
            ("0e32000", "0"),
            ("0.000000000000000000000000000001e31", "10"),
            ("999999999999999.999", "999999999999999.999"),
        ];
        for (text, printed) in cases {
            assert_eq!(
                text.parse::<Amount>().unwrap().to_string(),
                printed,
                "{text}"
            );
        }
    }

    #[test]
    fn what_is_no_amount_is_refused() {
        for text in [
            "", ".", "-", "-0.1", "-1", "1,5", "1e", "NaN", "inf", "0.0004", "9e-9", "2e15",
            "1e999",
        ] {
            assert!(text.parse::<Amount>().is_err(), "{text}");
        }
        assert!(Amount::try_from(f64::NAN).is_err());
    }
}
