//! Averages that fade, in integers, so that they come out the same on any machine.

use super::time::Span;

/// How many binary places an average has below a thousandth. With this many, the least amount held
/// for a millisecond still counts under a half-life of years.
const PLACES: u32 = 40;

/// Entry `k` is 2 to the power of `-2^-(k + 1)`, in units of 2^-64. Each is the root of the last.
const ROOTS_OF_HALF: [u64; 64] = {
    let mut roots = [0; 64];
    let mut root = 1u128 << 63;
    let mut k = 0;
    while k < roots.len() {
        root = (root << 64).isqrt();
        roots[k] = root as u64;
        k += 1;
    }
    roots
};

/// An average of amounts over time, in which each moment counts for half as much a half-life later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Average(u128);

/// The factor by which some length of time shrinks the gap between an average and what is held.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fade {
    halvings: u64,
    /// The factor beyond the whole halvings, in units of 2^-64. `None` stands for 1.
    fraction: Option<u64>,
}

impl Average {
    pub(crate) fn of(thousandths: u64) -> Self {
        Self(u128::from(thousandths) << PLACES)
    }

    pub(crate) fn rounded(self) -> u64 {
        ((self.0 + (1 << (PLACES - 1))) >> PLACES) as u64
    }

    /// The average in thousandths, not rounded.
    pub(crate) fn as_f64(self) -> f64 {
        self.0 as f64 / (1_u64 << PLACES) as f64
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    /// The average once `held` thousandths have been held for the time of `fade`.
    pub(crate) fn after(self, held: u64, fade: Fade) -> Self {
        let target = Self::of(held).0;
        let left = fade.apply(self.0.abs_diff(target));
        Self(if self.0 > target {
            target + left
        } else {
            target - left
        })
    }
}

#[cfg(feature = "save")]
impl Average {
    pub(crate) fn to_bits(self) -> u128 {
        self.0
    }

    /// Returns `None` if the average would be above any amount.
    pub(crate) fn from_bits(bits: u128) -> Option<Self> {
        (bits <= Self::of(u64::MAX).0).then_some(Self(bits))
    }
}

impl Fade {
    pub(crate) fn over(millis: u64, half_life: Span) -> Self {
        let half_life = half_life.as_millis();
        let digits = ((u128::from(millis % half_life) << 64) / u128::from(half_life)) as u64;
        let roots = (0..64)
            .filter(|k| digits << k >> 63 == 1)
            .map(|k| ROOTS_OF_HALF[k]);
        Self {
            halvings: millis / half_life,
            fraction: roots.reduce(|a, b| scale(a.into(), b) as u64),
        }
    }

    fn apply(self, value: u128) -> u128 {
        let halved = if self.halvings < 128 {
            value >> self.halvings
        } else {
            0
        };
        self.fraction
            .map_or(halved, |fraction| scale(halved, fraction))
    }
}

/// `value * fraction / 2^64`, rounded down. The product itself may not fit.
fn scale(value: u128, fraction: u64) -> u128 {
    let high = value >> 64;
    let low = u128::from(value as u64);
    let fraction = u128::from(fraction);
    high * fraction + ((low * fraction) >> 64)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const WEEK: u64 = 7 * 24 * 3600 * 1000;

    fn fade(millis: u64) -> Fade {
        Fade::over(millis, Duration::from_millis(WEEK).into())
    }

    #[test]
    fn it_follows_the_formula() {
        for millis in [0, 1, 999, WEEK / 3, WEEK, 5 * WEEK + 12_345, u64::MAX] {
            let kept = (-(millis as f64) / WEEK as f64).exp2();
            let average = Average::of(9_000_000_000).after(1_000_000_000, fade(millis));
            assert_eq!(average.rounded(), (1e9 + 8e9 * kept).round() as u64);
        }
    }

    #[test]
    fn the_largest_amount_halves_exactly() {
        assert_eq!(
            Average::of(u64::MAX - 1).after(0, fade(WEEK)),
            Average::of(u64::MAX / 2)
        );
    }

    #[test]
    fn bursts_of_a_millisecond_add_up() {
        let burst = |average: Average, _| average.after(8000, fade(1)).after(0, fade(1));
        // Half of the time for 2,000 seconds: 4,000 * (1 - 2^(-2,000 s / a week)).
        assert_eq!((0..1_000_000).fold(Average::default(), burst).rounded(), 9);
    }
}
