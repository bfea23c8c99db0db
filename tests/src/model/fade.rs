//! The arithmetic of past use, which must give the allocator's very bits.

use std::sync::LazyLock;

/// How many binary places an average has below a thousandth.
pub(super) const PLACES: u32 = 40;

const ONE: u128 = 1 << 64;

/// The square root of one half, the square root of that, and so on.
static ROOTS: LazyLock<Vec<u128>> = LazyLock::new(|| {
    let roots = std::iter::successors(Some(ONE / 2), |root| Some((root * ONE).isqrt()));
    roots.skip(1).take(64).collect()
});

/// Where `average` moves while `held` thousandths are held for `millis`.
pub(super) fn moved(average: u128, held: u64, millis: u64, half_life: u64) -> u128 {
    let target = u128::from(held) << PLACES;
    let gap = faded(average.abs_diff(target), millis, half_life);
    if average > target {
        target + gap
    } else {
        target - gap
    }
}

/// Rounds an average to the nearest thousandth.
pub(super) fn rounded(average: u128) -> u64 {
    u64::try_from((average >> (PLACES - 1)).div_ceil(2)).expect("it lies between two amounts")
}

/// `value * 2^(-millis / half_life)`. Each binary digit of the exponent's fraction brings a root
/// of one half, and every product is rounded down.
fn faded(value: u128, millis: u64, half_life: u64) -> u128 {
    let mut factor = ONE;
    let mut rest = millis % half_life;
    for root in ROOTS.iter() {
        rest *= 2;
        if rest >= half_life {
            rest -= half_life;
            factor = factor * root / ONE;
        }
    }
    let halved = value >> (millis / half_life).min(127);
    halved / ONE * factor + halved % ONE * factor / ONE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_floating_point() {
        for half_life in [1, 7000, 604_800_000] {
            for millis in [0, 1, 999, 7000, 12_345, 86_400_000, u64::MAX] {
                for (from, held) in [(0_u32, 8000_u32), (9_000_000, 1), (500, 500)] {
                    let kept = (-(millis as f64) / half_life as f64).exp2();
                    let expected = f64::from(held) + (f64::from(from) - f64::from(held)) * kept;
                    let average = moved(u128::from(from) << PLACES, held.into(), millis, half_life);
                    let error = average as f64 / f64::from(PLACES).exp2() - expected;
                    assert!(
                        error.abs() < 1e-7,
                        "{millis} of {half_life} ms: off by {error}"
                    );
                    assert!((rounded(average) as f64 - expected).abs() <= 0.5);
                }
            }
        }
    }
}
