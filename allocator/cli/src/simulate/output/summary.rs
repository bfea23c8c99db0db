//! The figures of a run.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use offerwheel::{Amount, FilterEnd};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::accounts::{Account, Accounts};
use super::calendar::Calendar;
use super::gangs::Gangs;
use super::left_out::LeftOut;
use super::stranded::Stranded;
use super::tally::{LongestWait, Wait, Waits, Work};
use super::waiting::Stretches;
use crate::policy::Hold;
use crate::simulate::engine::{Outcome, Refusal, Run, Style, Verdict};
use crate::simulate::model::{Job, Scenario, Trace};
use crate::simulate::settings::{self, Setting};

#[derive(Debug, serde::Serialize)]
pub(in crate::simulate) struct Summary {
    pub(super) jobs: usize,
    #[serde(flatten)]
    pub(super) waits: Waits,
    /// The waits that those jobs really had, as far as the trace says.
    pub(super) logged: Option<Waits>,
    pub(super) unplaceable: usize,
    pub(super) blocked: usize,
    pub(super) skipped: usize,
    pub(super) steps: usize,
    pub(super) left_out: LeftOut,
    pub(super) preemptions: usize,
    pub(super) nodes: usize,
    pub(super) capacity: BTreeMap<String, f64>,
    #[serde(flatten)]
    pub(super) calendar: Calendar,
    pub(super) span_seconds: f64,
    pub(super) usage_seconds: BTreeMap<String, f64>,
    pub(super) lost_seconds: BTreeMap<String, f64>,
    pub(super) utilisation: BTreeMap<String, f64>,
    /// Empty if no job ever waited.
    pub(super) utilisation_while_waiting: BTreeMap<String, f64>,
    pub(super) stranded: Option<Stranded>,
    pub(super) cycles: u64,
    pub(super) offers: u64,
    pub(super) filters: Filters,
    #[serde(flatten)]
    pub(super) by_role: ByRole,
    pub(super) sizes: Vec<SizeClass>,
    pub(super) gangs: Option<Gangs>,
    pub(super) not_started: Vec<NotStarted>,
    /// How the frameworks got resources, in words.
    #[serde(skip)]
    pub(super) method: String,
    #[serde(skip)]
    pub(super) settings: Vec<Setting>,
}

#[derive(Debug, serde::Serialize)]
pub(super) struct Filters {
    pub(super) peak: usize,
    pub(super) live: usize,
    pub(super) ended: BTreeMap<&'static str, u64>,
}

#[derive(Debug)]
pub(super) struct ByRole {
    pub(super) accounts: Accounts,
    /// One for each account.
    pub(super) figures: Vec<RoleFigures>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub(super) struct RoleFigures {
    pub(super) jobs: usize,
    #[serde(flatten)]
    pub(super) waits: Waits,
    /// Absent if none of its finished jobs waited.
    pub(super) longest_wait: Option<LongestWait>,
    pub(super) logged: Option<Waits>,
    pub(super) preemptions: usize,
    pub(super) share: f64,
    /// Absent if its jobs never waited.
    pub(super) share_while_waiting: Option<f64>,
    /// Absent if two roles never waited at once.
    pub(super) contended_share: Option<f64>,
    pub(super) usage_seconds: BTreeMap<String, f64>,
    pub(super) lost_seconds: BTreeMap<String, f64>,
}

/// The finished jobs with more than `above` of a resource, and at most `up_to`.
#[derive(Debug, serde::Serialize)]
pub(super) struct SizeClass {
    pub(super) resource: &'static str,
    pub(super) above: u64,
    pub(super) up_to: u64,
    #[serde(flatten)]
    pub(super) waits: Waits,
}

/// The first of `count` jobs of one kind that can never start.
#[derive(Debug, PartialEq, serde::Serialize)]
pub(super) struct NotStarted {
    pub(super) job: String,
    pub(super) line: u64,
    pub(super) count: usize,
    pub(super) role: String,
    pub(super) resources: String,
    pub(super) status: Verdict,
    pub(super) reason: &'static str,
    pub(super) message: String,
}

/// What a set of runs adds up to.
#[derive(Clone, Default)]
struct Tally<'a> {
    jobs: usize,
    waits: Vec<Wait>,
    /// The longest wait, with the run that finished its job.
    longest: Option<(u64, &'a Run)>,
    logged: Vec<Wait>,
    preemptions: usize,
    finished: Work,
    lost: Work,
    held: Work,
    /// What was held while any of the tallied jobs waited.
    held_while_waiting: Work,
    held_while_contended: Work,
}

impl Summary {
    pub(in crate::simulate) fn new(scenario: &Scenario, style: &Style, outcome: &Outcome) -> Self {
        let Scenario { trace, cluster, .. } = scenario;
        let waits = waits_by_job(scenario, outcome);
        let mut all = Tally::default();
        for run in &outcome.runs {
            let amounts: Vec<_> = cluster.amounts(&trace.kind_of(run.job).resources).collect();
            all.add(run, &trace.jobs[run.job], &amounts, waits[run.job]);
            all.held_while_waiting.add(&amounts, run.length().waiting);
        }
        let not_started = not_started(scenario, &outcome.refusals);
        let count = |verdict| {
            not_started
                .iter()
                .filter(|it| it.status == verdict)
                .map(|it| it.count)
                .sum()
        };
        let end = outcome.end();
        Self {
            jobs: trace.jobs.len() + trace.skipped,
            waits: Waits::of(all.waits),
            logged: Waits::of_any(all.logged),
            unplaceable: count(Verdict::Unplaceable),
            blocked: count(Verdict::Blocked),
            skipped: trace.skipped,
            steps: trace.steps,
            left_out: LeftOut::new(trace, &outcome.refusals),
            preemptions: all.preemptions,
            nodes: cluster.nodes.len(),
            capacity: (cluster.totals.iter())
                .map(|(name, total)| (name.clone(), total.as_f64()))
                .collect(),
            calendar: Calendar {
                origin_unix_seconds: trace.origin.map(|it| it.as_millis() as f64 / 1000.0),
            },
            span_seconds: end.elapsed as f64 / 1000.0,
            usage_seconds: all.finished.seconds(cluster),
            lost_seconds: all.lost.seconds(cluster),
            utilisation: all.held.fractions(cluster, end.elapsed),
            utilisation_while_waiting: match end.waiting {
                0 => BTreeMap::new(),
                millis => all.held_while_waiting.fractions(cluster, millis),
            },
            stranded: Stranded::new(scenario, outcome, times_queued(trace, outcome)),
            cycles: outcome.counters.cycles,
            offers: outcome.counters.offers,
            filters: Filters::new(outcome),
            by_role: ByRole::new(scenario, outcome, &waits),
            sizes: size_classes(scenario, outcome, &waits),
            gangs: Gangs::new(cluster, outcome, &waits),
            not_started,
            method: describe(style),
            settings: settings::of(&scenario.policy),
        }
    }

    pub(super) fn never_ran(&self) -> usize {
        self.jobs - self.waits.finished
    }
}

impl<'a> Tally<'a> {
    fn add(&mut self, run: &'a Run, job: &Job, amounts: &[u64], wait: Wait) {
        let length = run.length();
        if run.preempted {
            self.preemptions += 1;
            self.lost.add(amounts, length.elapsed);
        } else {
            self.waits.push(wait);
            if wait.queued > self.longest.map_or(0, |(queued, _)| queued) {
                self.longest = Some((wait.queued, run));
            }
            let logged = job.logged_wait.map(|logged| logged.as_millis() as u64);
            self.logged
                .extend(logged.map(|queued| Wait { queued, ..wait }));
            self.finished.add(amounts, length.elapsed);
        }
        self.held.add(amounts, length.elapsed);
        self.held_while_contended.add(amounts, length.contended);
    }
}

impl Filters {
    fn new(
        Outcome {
            samples, counters, ..
        }: &Outcome,
    ) -> Self {
        Self {
            peak: samples
                .iter()
                .map(|sample| sample.filters)
                .max()
                .unwrap_or(0),
            live: samples.last().map_or(0, |sample| sample.filters),
            ended: FilterEnd::ALL
                .iter()
                .map(|&end| (end.code(), counters.filters_ended(end)))
                .collect(),
        }
    }
}

impl ByRole {
    pub(super) fn iter(&self) -> impl Iterator<Item = (&Account, &RoleFigures)> {
        self.accounts.list.iter().zip(&self.figures)
    }

    fn new(scenario: &Scenario, outcome: &Outcome, waits: &[Wait]) -> Self {
        let Scenario { trace, cluster, .. } = scenario;
        let accounts = Accounts::new(scenario);
        let mut tallies = vec![Tally::default(); accounts.list.len()];
        for job in &trace.jobs {
            for &place in &accounts.of_role[trace.kinds[job.kind].role] {
                tallies[place].jobs += 1;
            }
        }
        let mut queued = vec![Vec::new(); accounts.list.len()];
        for (job, stretch) in times_queued(trace, outcome).filter(|(_, it)| !it.is_empty()) {
            for &place in &accounts.of_role[trace.kind_of(job).role] {
                queued[place].push(stretch.clone());
            }
        }
        let queued = Vec::from_iter(queued.into_iter().map(Stretches::union));
        for run in &outcome.runs {
            let kind = trace.kind_of(run.job);
            let amounts: Vec<_> = cluster.amounts(&kind.resources).collect();
            for &place in &accounts.of_role[kind.role] {
                let tally = &mut tallies[place];
                tally.add(run, &trace.jobs[run.job], &amounts, waits[run.job]);
                let millis = queued[place].overlap(run.start.elapsed..run.end.elapsed);
                tally.held_while_waiting.add(&amounts, millis);
            }
        }
        let end = outcome.end();
        let figures = tallies
            .into_iter()
            .zip(queued)
            .map(|(tally, queued)| RoleFigures {
                jobs: tally.jobs,
                waits: Waits::of(tally.waits),
                longest_wait: tally.longest.map(|(_, run)| LongestWait::new(trace, run)),
                logged: Waits::of_any(tally.logged),
                preemptions: tally.preemptions,
                share: tally.held.dominant_share(cluster, end.elapsed),
                share_while_waiting: (queued.total() > 0).then(|| {
                    tally
                        .held_while_waiting
                        .dominant_share(cluster, queued.total())
                }),
                contended_share: (end.contended > 0).then(|| {
                    tally
                        .held_while_contended
                        .dominant_share(cluster, end.contended)
                }),
                usage_seconds: tally.finished.seconds(cluster),
                lost_seconds: tally.lost.seconds(cluster),
            });
        Self {
            figures: figures.collect(),
            accounts,
        }
    }
}

/// Subtrees stand apart, so that the figures in `roles` add up to the whole.
impl Serialize for ByRole {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        for (key, is_subtree) in [("roles", false), ("subtrees", true)] {
            let chosen = self
                .iter()
                .filter(|(account, _)| account.is_subtree == is_subtree);
            let by_name: BTreeMap<_, _> = chosen
                .map(|(account, it)| (account.role.as_str(), it))
                .collect();
            map.serialize_entry(key, &by_name)?;
        }
        map.end()
    }
}

/// Each job's time in the queue: before its first start, and after each preemption.
fn times_queued<'a>(
    trace: &Trace,
    outcome: &'a Outcome,
) -> impl Iterator<Item = (usize, Range<u64>)> + use<'a> {
    let mut since = Vec::from_iter(trace.jobs.iter().map(|job| job.submit.as_millis()));
    outcome.runs.iter().map(move |run| {
        let from = mem::replace(&mut since[run.job], run.end.elapsed);
        (run.job, from..run.start.elapsed)
    })
}

fn waits_by_job(Scenario { trace, .. }: &Scenario, outcome: &Outcome) -> Vec<Wait> {
    let mut waits: Vec<_> = (trace.jobs.iter())
        .map(|job| Wait {
            queued: 0,
            run_time: job.duration.as_millis() as u64,
        })
        .collect();
    for (job, stretch) in times_queued(trace, outcome) {
        waits[job].queued += stretch.end - stretch.start;
    }
    waits
}

/// Waits by powers of four of cpus and of gpus.
fn size_classes(
    Scenario { trace, .. }: &Scenario,
    outcome: &Outcome,
    waits: &[Wait],
) -> Vec<SizeClass> {
    let mut classes = BTreeMap::<_, Vec<Wait>>::new();
    for run in outcome.runs.iter().filter(|run| !run.preempted) {
        for resource in ["cpus", "gpus"] {
            let amount = trace.kind_of(run.job).resources.amount(resource);
            let mut up_to = 4;
            while Amount::from_units(up_to) < amount {
                up_to *= 4;
            }
            if amount > Amount::ZERO {
                classes
                    .entry((resource, up_to))
                    .or_default()
                    .push(waits[run.job]);
            }
        }
    }
    let classes = classes
        .into_iter()
        .map(|((resource, up_to), waits)| SizeClass {
            resource,
            above: if up_to == 4 { 0 } else { up_to / 4 },
            up_to,
            waits: Waits::of(waits),
        });
    classes.collect()
}

fn not_started(Scenario { trace, .. }: &Scenario, refusals: &[Option<Refusal>]) -> Vec<NotStarted> {
    let mut by_kind = BTreeMap::new();
    for job in &trace.jobs {
        let Some(refusal) = &refusals[job.kind] else {
            continue;
        };
        let kind = &trace.kinds[job.kind];
        let entry = by_kind.entry(job.kind).or_insert_with(|| NotStarted {
            job: job.name.to_string(),
            line: job.line,
            count: 0,
            role: trace.roles[kind.role].to_string(),
            resources: kind.resources.to_string(),
            status: refusal.verdict,
            reason: refusal.reason,
            message: refusal.message.clone(),
        });
        entry.count += 1;
    }
    by_kind.into_values().collect()
}

fn describe(style: &Style) -> String {
    let Style::Requests {
        hold,
        backfill,
        preempt,
    } = style
    else {
        return "plain offers".into();
    };
    let holds = match hold {
        None => String::new(),
        Some(Hold::Never) => ", no holds".into(),
        Some(Hold::From(size)) if size.is_empty() => ", holds".into(),
        Some(Hold::From(size)) => format!(", holds from {size}"),
    };
    let backfill = if *backfill { ", backfill" } else { "" };
    let preemption = if *preempt { ", preemption" } else { "" };
    format!("requests{holds}{backfill}{preemption}")
}
