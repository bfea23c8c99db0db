//! A named workload, and what its figure is compared with.

use std::fmt;

use crate::Stopwatch;

/// A workload at one size.
pub struct Case {
    /// A path such as `growth/offer/agents`.
    pub name: String,
    /// What one operation is.
    pub unit: &'static str,
    /// The name of the case that this one varies.
    pub baseline: Option<String>,
    workload: Box<dyn Fn(&Stopwatch)>,
}

impl Case {
    /// Sets the workload up afresh and runs it.
    ///
    /// # Panics
    /// If the workload does not produce what it should.
    pub fn run(&self, watch: Stopwatch) -> Stopwatch {
        (self.workload)(&watch);
        watch
    }

    /// A case with nothing to compare it with.
    pub fn new(
        name: impl Into<String>,
        unit: &'static str,
        workload: impl Fn(&Stopwatch) + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            unit,
            baseline: None,
            workload: Box::new(workload),
        }
    }

    pub(crate) fn beside(self, baseline: impl Into<String>) -> Self {
        let baseline = Some(baseline.into());
        Self { baseline, ..self }
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
