//! The report's time axis, and values averaged along it.

use crate::simulate::engine::Outcome;
use crate::simulate::output::calendar::Calendar;
use crate::simulate::output::format;

/// How many values a chart has.
pub(super) const STEPS: usize = 160;

const SECOND: f64 = 1000.0;
const MINUTE: f64 = 60.0 * SECOND;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;

/// The run, cut into [`STEPS`] steps. All times are milliseconds.
#[derive(Debug)]
pub(super) struct TimeAxis {
    span: f64,
    /// For a logarithmic axis, the time up to which it is nearly linear.
    knee: Option<f64>,
    edges: Vec<f64>,
    calendar: Calendar,
}

impl TimeAxis {
    /// The axis is logarithmic if a few long jobs would push all the rest into a corner.
    pub(super) fn new(outcome: &Outcome, calendar: Calendar) -> Self {
        let span = outcome.end().elapsed.max(1) as f64;
        let ended_by = |tenths: usize| {
            let run = outcome.runs.get(outcome.runs.len() * tenths / 10);
            run.map_or(span, |run| run.end.elapsed.max(1) as f64)
        };
        let knee = (ended_by(9) < span / 20.0).then(|| ended_by(1));
        let edges = (0..=STEPS).map(|step| {
            let position = step as f64 / STEPS as f64;
            knee.map_or(span * position, |knee| {
                knee * ((span / knee).ln_1p() * position).exp_m1()
            })
        });
        Self {
            span,
            knee,
            edges: edges.collect(),
            calendar,
        }
    }

    /// What a reader must know to read a chart along it.
    pub(super) fn describe(&self) -> String {
        if self.is_logarithmic() {
            return "each step is a mean; time since the first arrival is on a logarithmic scale, \
                    as a few jobs outlast the rest"
                .into();
        }
        let step = format::duration(self.span / STEPS as f64 / SECOND);
        format!("each step is the mean over {step}")
    }

    fn is_logarithmic(&self) -> bool {
        self.knee.is_some()
    }

    /// Round times with their labels, each at its position from 0 to 1, and not too close together.
    pub(super) fn ticks(&self) -> Vec<(f64, String)> {
        let dates = self.calendar.round_dates(self.span / SECOND);
        if !dates.is_empty() && !self.is_logarithmic() {
            let place = |(seconds, label): (f64, String)| (self.position(seconds * SECOND), label);
            return dates.into_iter().map(place).collect();
        }
        let multiples =
            |unit: f64, counts: &'static [f64]| counts.iter().map(move |count| count * unit);
        let days = (0..12).flat_map(|power| multiples(DAY * 10f64.powi(power), &[1.0, 2.0, 5.0]));
        let mut round = multiples(SECOND, &[0.001, 0.01, 0.1, 1.0, 2.0, 5.0, 10.0, 30.0])
            .chain(multiples(MINUTE, &[1.0, 2.0, 5.0, 10.0, 30.0]))
            .chain(multiples(HOUR, &[1.0, 2.0, 3.0, 6.0, 12.0]))
            .chain(days);
        let times: Vec<_> = if self.is_logarithmic() {
            round.collect()
        } else {
            let step = round
                .find(|step| self.span / step < 6.0)
                .unwrap_or(self.span);
            (1..6).map(|count| step * f64::from(count)).collect()
        };
        let date = |time: f64| self.calendar.label(time / SECOND);
        let mut ticks = vec![(0.0, date(0.0).unwrap_or_else(|| "0".into()))];
        for time in times.into_iter().take_while(|&time| time <= self.span) {
            let position = self.position(time);
            if ticks.last().is_some_and(|(last, _)| position - last > 0.16) {
                ticks.push((position, date(time).unwrap_or_else(|| label(time))));
            }
        }
        ticks
    }

    fn position(&self, time: f64) -> f64 {
        self.knee.map_or(time / self.span, |knee| {
            (time / knee).ln_1p() / (self.span / knee).ln_1p()
        })
    }

    fn step_at(&self, time: f64) -> usize {
        self.edges[1..STEPS].partition_point(|&edge| edge <= time)
    }
}

fn label(time: f64) -> String {
    let units = [(DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s")];
    let (unit, name) = units
        .into_iter()
        .find(|(unit, _)| time % unit == 0.0)
        .unwrap_or((1.0, "ms"));
    format!("{} {name}", time / unit)
}

/// A sum of values that each last for a while. It stores only where the sum changes, so adding a
/// value costs the same however long it lasts.
#[derive(Clone, Debug)]
pub(super) struct Series {
    /// The change that each step makes to the level of the steps after it.
    changes: [f64; STEPS],
    /// The same change, times the part of its own step that it covers.
    parts: [f64; STEPS],
}

impl Series {
    pub(super) const EMPTY: Self = Self {
        changes: [0.0; STEPS],
        parts: [0.0; STEPS],
    };

    pub(super) fn add(&mut self, axis: &TimeAxis, start: u64, end: u64, value: f64) {
        for (time, change) in [(start, value), (end, -value)] {
            let time = (time as f64).min(axis.span);
            let step = axis.step_at(time);
            let from = axis.edges[step];
            let to = axis.edges[step + 1];
            self.changes[step] += change;
            self.parts[step] += change * (to - time) / (to - from);
        }
    }

    /// The mean over each step.
    pub(super) fn means(&self) -> Vec<f64> {
        let mut level = 0.0;
        let mean = |(change, part): (&f64, &f64)| {
            let mean = level + part;
            level += change;
            // Rounding can leave a trace of what was added and taken away again.
            if mean < 1e-9 { 0.0 } else { mean }
        };
        self.changes.iter().zip(&self.parts).map(mean).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn linear_axis(step: f64) -> TimeAxis {
        let edges = (0..=STEPS).map(|index| index as f64 * step).collect();
        TimeAxis {
            span: step * STEPS as f64,
            knee: None,
            edges,
            calendar: Calendar::default(),
        }
    }

    #[test]
    fn a_value_counts_for_the_part_of_each_step_that_it_covers() {
        let axis = linear_axis(10.0);
        let mut series = Series::EMPTY;
        series.add(&axis, 5, 30, 2.0);
        series.add(&axis, 12, 17, 1.0);
        series.add(&axis, 1595, 9999, 8.0);
        let means = series.means();
        assert_eq!(means[..4], [1.0, 2.5, 2.0, 0.0]);
        assert_eq!(means[STEPS - 1], 4.0);
    }

    #[test]
    fn a_logarithmic_axis_has_dates_too() {
        let axis = TimeAxis {
            knee: Some(HOUR),
            calendar: Calendar {
                origin_unix_seconds: Some(1_706_736_600.0),
            },
            ..linear_axis(DAY)
        };
        let labels = Vec::from_iter(axis.ticks().into_iter().map(|(_, label)| label));
        assert_eq!(labels[..2], ["21:30", "00:30"]);
        assert_eq!(labels[2..4], ["1 Feb", "5 Feb"]);
    }

    #[test]
    fn ticks_fall_on_round_times() {
        let ticks = linear_axis(3.0 * MINUTE).ticks();
        let labels: Vec<_> = ticks.iter().map(|(_, label)| label.as_str()).collect();
        assert_eq!(labels, ["0", "2 h", "4 h", "6 h", "8 h"]);
        assert_eq!(ticks[1].0, 0.25);
    }
}
