//! `offerwheel simulate`: a job trace, run through the allocator in virtual time.
//!
//! `input` reads files into a `model`, `engine` runs that, and `output` shows what happened.

mod args;
mod backfill;
mod config;
mod engine;
mod gangs;
mod gpus;
mod heterogeneous;
pub mod input;
mod labels;
mod licences;
mod load;
mod model;
mod output;
mod settings;

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

pub(crate) use args::SimulateArgs;
use engine::{Outcome, Style};
use load::Site;
use model::Scenario;
use output::{About, Compared, Results, Summary};

use crate::terminal;

pub(crate) fn run(args: &SimulateArgs) -> anyhow::Result<ExitCode> {
    args.check().unwrap_or_else(|error| error.exit());
    for (what, path) in [("report", &args.report), ("placements", &args.placements)] {
        if let Some(path) = path {
            check_output_path(what, path, args)?;
        }
    }
    ensure!(
        args.report.is_none() || args.report != args.placements,
        "the report and the placements need a file each"
    );
    let (own, others) = load::policies(args)?;
    let site = Site::read(args)?;
    let copy = (!others.is_empty()).then(|| site.clone());
    let mut warnings = Warnings::default();
    let scenario = site.under(own, args)?;
    let keeps_placements = args.placements.is_some();
    let (outcome, summary) = simulate(&scenario, keeps_placements, |note| warnings.give("", note))?;

    let mut compared = Vec::new();
    for ((path, policy), site) in args.compare.iter().zip(others).zip(copy.iter().cycle()) {
        let name = path.display().to_string();
        let other = site.clone().under(policy, args).context(name.clone())?;
        let (_, theirs) = simulate(&other, false, |note| {
            warnings.give(&format!("{name}: "), note);
        })?;
        compared.push(Compared::new(name, &summary, theirs));
    }
    let policy = args
        .policy
        .as_ref()
        .map_or("baseline".into(), |path| path.display().to_string());
    let results = Results {
        policy,
        summary,
        compared,
    };

    // Each output is tried even if another fails, as on a closed pipe or a full disk.
    let reported = args.report.as_ref().map_or(Ok(()), |path| {
        let arguments = env::args_os().skip(1);
        let about = About {
            title: title(args),
            arguments: arguments.map(|it| it.to_string_lossy().into()).collect(),
            warnings: warnings.given,
        };
        fs::write(path, output::report(&about, &scenario, &outcome, &results))
            .with_context(|| format!("cannot write {}", path.display()))
    });
    let placed = args.placements.as_ref().map_or(Ok(()), |path| {
        output::write_placements(path, &scenario, &outcome)
            .with_context(|| format!("cannot write {}", path.display()))
    });
    let printed = print(&results, args.json);
    reported.and(placed).and(printed)?;
    Ok(ExitCode::SUCCESS)
}

fn title(args: &SimulateArgs) -> String {
    match args.jobs.as_deref().and_then(Path::file_name) {
        None => "Built-in example".into(),
        Some(name) if name == "-" => "Standard input".into(),
        Some(name) => name.to_string_lossy().into(),
    }
}

fn simulate(
    scenario: &Scenario,
    keeps_placements: bool,
    warn: impl FnMut(&String),
) -> anyhow::Result<(Outcome, Summary)> {
    let style = Style::new(&scenario.policy.method);
    let mismatches = [
        scenario.cluster_notes(),
        scenario.policy_notes(),
        style.notes(scenario),
    ]
    .concat();
    scenario
        .trace
        .notes
        .iter()
        .chain(&mismatches)
        .for_each(warn);
    let outcome = engine::run(
        scenario,
        &style,
        keeps_placements,
        progress_bar(scenario.trace.jobs.len()),
    )?;
    let summary = Summary::new(scenario, &style, &outcome);
    Ok((outcome, summary))
}

/// The warnings so far. Most are the same under every policy, and are given only once.
#[derive(Default)]
struct Warnings {
    seen: HashSet<String>,
    given: Vec<String>,
}

impl Warnings {
    fn give(&mut self, about: &str, note: &str) {
        if self.seen.insert(note.to_owned()) {
            terminal::note(format_args!("warning: {about}{note}"));
            self.given.push(format!("{about}{note}"));
        }
    }
}

/// Catches a bad output path before a long run, and not after it.
fn check_output_path(what: &str, path: &Path, args: &SimulateArgs) -> anyhow::Result<()> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    let name = path.display();
    ensure!(
        folder.is_none_or(Path::is_dir),
        "cannot write {name}: there is no such folder"
    );
    if let Ok(existing) = path.canonicalize() {
        let inputs = [&args.jobs, &args.nodes, &args.policy]
            .into_iter()
            .flatten()
            .chain(&args.compare);
        let mut inputs = inputs.filter_map(|input| input.canonicalize().ok());
        ensure!(
            inputs.all(|input| input != existing),
            "the {what} would overwrite the input {name}"
        );
    }
    Ok(())
}

/// Takes the number of jobs done, and shows it if standard error is a terminal and the run is long.
fn progress_bar(jobs: usize) -> impl FnMut(usize) {
    let style = ProgressStyle::with_template("{bar:40} {human_pos} of {human_len} jobs, {elapsed}");
    let bar =
        ProgressBar::with_draw_target(Some(jobs as u64), ProgressDrawTarget::stderr_with_hz(5))
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
    let show_from = Instant::now() + Duration::from_secs(1);
    let is_seen = !bar.is_hidden();
    move |done| {
        if is_seen && Instant::now() >= show_from {
            bar.set_position(done as u64);
        }
    }
}

fn print(results: &Results, json: bool) -> anyhow::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    if json {
        output::write_json(&mut out, results)?;
    } else {
        output::write_text(&mut out, results)?;
    }
    Ok(out.flush()?)
}
