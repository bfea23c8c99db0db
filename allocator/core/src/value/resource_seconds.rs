//! Amounts that were held, multiplied by how long.

use super::name::Name;
use super::time::Time;

/// How much of one scalar the tasks of a role and its subtree have held, multiplied by how long.
/// Eight gpus for an hour are 28,800. Offers and shared volumes do not count.
///
/// It is saved, and goes when its role does. A role with a weight, a tier or a quota always stays.
/// Calls that take no time count at the last time that was given, so call
/// [`advance`](crate::Allocator::advance) before them.
///
/// ```
/// # use offerwheel::*;
/// let mut allocator = Allocator::default();
/// let jobs = allocator.add_framework(Framework::new("jobs"))?;
/// let task = RunningTask::new(jobs, "ml/vision".parse()?, Task::new("train", "gpus:8".parse()?));
/// allocator.add_agent(Agent::new("a1", "gpus:8".parse()?).task(task))?;
///
/// let gpus = &allocator.role(&"ml".parse()?).unwrap().resource_seconds()[0];
/// assert_eq!((gpus.name(), gpus.at(Time::from_secs(3600))), ("gpus", 28_800.0));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceSeconds {
    pub(crate) name: Name,
    pub(crate) since: Time,
    pub(crate) as_of: Time,
    /// The count at `as_of`, in thousandths times milliseconds.
    pub(crate) millionths: u128,
    /// What has been held since `as_of`, in thousandths.
    pub(crate) held: u64,
}

impl ResourceSeconds {
    pub(crate) fn new(name: Name, now: Time) -> Self {
        Self {
            name,
            since: now,
            as_of: now,
            millionths: 0,
            held: 0,
        }
    }

    /// The name of the resource.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// When the count began from zero.
    pub fn since(&self) -> Time {
        self.since
    }

    /// The count at `now`, if the tasks that are running go on until then. A time before the last
    /// start or end of a task gives the count as it was then.
    pub fn at(&self, now: Time) -> f64 {
        self.millionths_at(now) as f64 / 1e6
    }

    /// Counts the time until `now`, so that what is held may change.
    #[inline]
    pub(crate) fn advance(&mut self, now: Time) {
        if now > self.as_of {
            self.millionths = self.millionths_at(now);
            self.as_of = now;
        }
    }

    fn millionths_at(&self, now: Time) -> u128 {
        let millis = now.as_millis().saturating_sub(self.as_of.as_millis());
        (self.millionths).saturating_add(u128::from(self.held) * u128::from(millis))
    }
}
