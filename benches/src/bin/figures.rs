//! Runs workloads a few times and prints their figures as a Markdown table.

use std::time::Duration;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use offerwheel_benches::{Case, Stopwatch, allocator, timers};

/// Runs workloads a few times and prints their figures as a Markdown table.
#[derive(Parser)]
#[command(after_help = "To count the instructions of the timed part:\n  \
    valgrind --tool=callgrind --toggle-collect='*timed_part*' target/release/figures --once churn")]
struct Arguments {
    /// Workloads, or groups such as `growth` or `timers/churn` [default: all but `timers`]
    names: Vec<String>,
    /// Runs of each workload to take the median of
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Run once and print the number of operations, for a profiler
    #[arg(long, conflicts_with = "runs")]
    once: bool,
    /// Print the names of the workloads
    #[arg(long)]
    list: bool,
}

fn main() {
    let arguments = Arguments::parse();
    let cases = select(&arguments.names);
    if arguments.list {
        cases.iter().for_each(|case| println!("{}", case.name));
    } else if arguments.once {
        for case in &cases {
            let operations = case.run(Stopwatch::default()).operations();
            println!("{}: {operations} × {}", case.name, case.unit);
        }
    } else {
        print_table(&cases, arguments.runs.into());
    }
}

fn select(names: &[String]) -> Vec<Case> {
    let mut cases = allocator::cases();
    cases.extend(timers::cases());
    let is_in = |case: &Case, group: &str| {
        let rest = case.name.strip_prefix(group);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    for name in names {
        if !cases.iter().any(|case| is_in(case, name)) {
            let message = format!("no workload or group is named `{name}`; try --list");
            let mut command = Arguments::command();
            command.error(ErrorKind::InvalidValue, message).exit();
        }
    }
    cases.retain(|case| match names {
        [] => !is_in(case, "timers"),
        names => names.iter().any(|name| is_in(case, name)),
    });
    cases
}

fn print_table(cases: &[Case], runs: usize) {
    println!(
        "| workload | one | median | best | ÷ baseline, run by run | longest call |\n|{}",
        "---|".repeat(6)
    );
    // The workloads take turns, so that a slow spell of the machine spoils no ratio.
    let mut all_times = vec![Vec::new(); cases.len()];
    for _ in 0..runs {
        for (case, times) in cases.iter().zip(&mut all_times) {
            times.push(case.run(Stopwatch::default()).nanos_per_operation());
        }
    }
    let times_of = |name: &String| {
        let at = cases.iter().position(|case| case.name == *name)?;
        Some(&all_times[at])
    };
    for (case, times) in cases.iter().zip(&all_times) {
        let best = times.iter().copied().fold(f64::INFINITY, f64::min);
        let median = median_of(times.iter().copied());
        let longest_call = case.run(Stopwatch::watching_calls()).longest_call();

        let baseline = case.baseline.as_ref().and_then(times_of);
        let ratio = baseline.map(|base| median_of(times.iter().zip(base).map(|(a, b)| a / b)));
        let cells = [
            Some(format!("`{}`", case.name)),
            Some(case.unit.to_owned()),
            Some(time(median)),
            Some(time(best)),
            ratio.map(|ratio| format!("{ratio:.2}")),
            longest_call.map(nanos).map(time),
        ];
        println!("| {} |", cells.map(Option::unwrap_or_default).join(" | "));
    }
}

fn median_of(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn nanos(duration: Duration) -> f64 {
    duration.as_nanos() as f64
}

/// Three significant digits, in the largest unit that leaves a whole part.
fn time(nanos: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let fitting = units.into_iter().find(|&(scale, _)| nanos >= scale);
    let (scale, unit) = fitting.unwrap_or((1.0, "ns"));
    let value = nanos / scale;
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}
