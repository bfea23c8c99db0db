//! Prints footprints as Markdown tables. They count the bytes asked of the heap, so they are the
//! same on every run.

mod endurance;
mod footprint;
mod measure;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use offerwheel_benches::timers::{
    self, DelayQueue, NexusTimer, SlabWheel, SortedMap, Timers, Wheel,
};

use footprint::Parsed;
use measure::kept_by;

/// Prints what the allocator and the timer wheel ask of the heap, as Markdown tables.
#[derive(Parser)]
struct Arguments {
    /// Also build a million agents, 10,000 frameworks and ten million filters
    #[arg(long)]
    huge: bool,
    /// Instead, set and end so many filters, and fail if the heap ends higher than after a warm-up
    #[arg(long, value_name = "COUNT", conflicts_with = "huge")]
    filters: Option<u64>,
}

fn main() -> offerwheel::Result<ExitCode> {
    let arguments = Arguments::parse();
    if let Some(filters) = arguments.filters {
        let run = endurance::endure(filters)?;
        println!("| filters set and ended | heap after warm-up | heap at the end |\n|---|---|---|");
        println!(
            "| {} | {} B | {} B |",
            run.filters, run.after_warm_up, run.at_end
        );
        return Ok(ExitCode::from(u8::from(run.at_end > run.after_warm_up)));
    }
    print_allocator(arguments.huge);
    println!();
    print_timer_peers();
    Ok(ExitCode::SUCCESS)
}

fn print_allocator(huge: bool) {
    println!("| allocator | measured |\n|---|---|");
    let bytes = footprint::filter_bytes();
    println!("| A filter with its timer | {bytes:.1} B |");
    let bytes = footprint::agent_bytes(100, Parsed::Once);
    println!("| An agent | {bytes:.1} B |");
    let bytes = footprint::agent_bytes(100, Parsed::ForEachAgent);
    println!("| An agent whose resources were parsed apart | {bytes:.1} B |");
    for refusal in [Duration::ZERO, Duration::from_millis(4_500)] {
        let count = footprint::allocations_per_offer(refusal);
        println!("| Allocations for an offer declined for {refusal:?} | {count:.3} |");
    }
    if huge {
        let peak = footprint::huge_cluster_bytes() >> 20;
        println!("| A million agents and ten million filters, at peak | {peak} MiB |");
    }
}

fn print_timer_peers() {
    println!(
        "| timers | live | bytes a timer | bytes kept once all have fired |\n|---|---|---|---|"
    );
    for live in [1_000, 1_000_000] {
        print_timers::<Wheel>(live);
        print_timers::<DelayQueue>(live);
        print_timers::<SlabWheel>(live);
        print_timers::<NexusTimer>(live);
        print_timers::<SortedMap>(live);
    }
}

fn print_timers<T: Timers>(live: usize) {
    // What a peer sets up once for the whole process is not counted.
    timers::burst::<T>(1)();
    let (mut drain, full) = kept_by(|| timers::burst::<T>(live));
    let ((), change) = kept_by(&mut drain);
    let (each, kept) = (full as f64 / live as f64, full + change);
    println!("| `{}` | {live} | {each:.1} | {kept} |", T::NAME);
}
