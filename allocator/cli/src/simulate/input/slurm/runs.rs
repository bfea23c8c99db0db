//! Which rows of a log are about the same run of a job.
//!
//! A job that spans the end of one export is also in the next. A job that is requeued gets a new
//! submit time, so each of its runs is told from the others by that.

use std::collections::HashSet;
use std::time::Duration;

#[derive(Debug, Default)]
pub(super) struct Runs {
    sightings: Vec<Sighting>,
    components: Vec<Component>,
}

/// One row of the log. Rows of the same run sort together, and the last has seen the most of it.
#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Sighting {
    /// All that tells its job from others, the submit time included.
    pub(super) job: Box<str>,
    /// `None` if the job had not started.
    pub(super) progress: Option<Progress>,
    pub(super) line: u64,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Progress {
    /// When the run began. `--truncate` cuts a run into pieces, which differ in this.
    pub(super) start: Option<Duration>,
    pub(super) length: Duration,
    pub(super) has_ended: bool,
}

/// One component of a heterogeneous job, such as `17+1`.
#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Component {
    pub(super) job: Box<str>,
    pub(super) submit: Duration,
    pub(super) offset: u32,
    pub(super) line: u64,
}

#[derive(Debug, Default)]
pub(super) struct Sifted {
    /// The lines of runs that another row has too.
    pub(super) repeated: HashSet<u64>,
    /// How many rows of jobs that had not started are replaced by another row of the same job.
    pub(super) repeated_unstarted: usize,
    /// How many of the other runs had not ended.
    pub(super) running: usize,
    /// For each run of a heterogeneous job, the lines of its components.
    pub(super) components: Vec<Vec<u64>>,
}

impl Runs {
    pub(super) fn add(&mut self, sighting: Sighting) {
        self.sightings.push(sighting);
    }

    pub(super) fn add_component(&mut self, component: Component) {
        self.components.push(component);
    }

    pub(super) fn sift(mut self) -> Sifted {
        let mut sifted = Sifted::default();
        self.sightings.sort_unstable();
        for (place, this) in self.sightings.iter().enumerate() {
            let next = (self.sightings.get(place + 1)).filter(|next| next.job == this.job);
            match (this.progress, next.and_then(|next| next.progress)) {
                (None, _) => sifted.repeated_unstarted += usize::from(next.is_some()),
                (Some(run), Some(next)) if run.start == next.start => {
                    sifted.repeated.insert(this.line);
                }
                (Some(run), _) => sifted.running += usize::from(!run.has_ended),
            }
        }
        self.components
            .retain(|it| !sifted.repeated.contains(&it.line));
        self.components.sort_unstable();
        for job in self.components.chunk_by(|one, other| one.job == other.job) {
            // A component that comes again begins the job's next run.
            let mut offsets = HashSet::new();
            for component in job {
                if offsets.is_empty() || offsets.contains(&component.offset) {
                    offsets.clear();
                    sifted.components.push(Vec::new());
                }
                offsets.insert(component.offset);
                if let Some(lines) = sifted.components.last_mut() {
                    lines.push(component.line);
                }
            }
        }
        sifted
    }
}
