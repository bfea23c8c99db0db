//! The inside of the `offerwheel` command.
//!
//! This library exists so that fuzz targets can reach the parsers. It has no stable API.
#![doc(hidden)]

pub mod limits;
mod memory;
mod policy;
mod replay;
mod serve;
pub mod simulate;
mod terminal;
pub mod text;

use std::process::ExitCode;
use std::{env, io};

use clap::{Parser, Subcommand};

pub use serve::tokens::read_tokens;

/// Runs the command line. The status is 0, 1 for bad input or a failure, or 2 for bad usage.
pub fn run() -> ExitCode {
    let outcome = match parse_arguments().command {
        Command::Simulate(args) => simulate::run(&args),
        Command::Replay(args) => replay::run(&args),
        // For `serve` a closed pipe is a failure, since its pipes are a recording and sockets.
        Command::Serve(args) => return serve::run(&args).unwrap_or_else(|error| fail(&error)),
        Command::Memory(args) => memory::run(&args),
    };
    match outcome {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => fail(&error),
    }
}

fn fail(error: &anyhow::Error) -> ExitCode {
    terminal::note(format_args!("error: {error:#}"));
    ExitCode::FAILURE
}

/// A hierarchical DRF offer allocator for cluster schedulers
#[derive(Debug, Parser)]
#[command(name = "offerwheel", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Simulate(simulate::SimulateArgs),
    Replay(replay::ReplayArgs),
    Serve(serve::ServeArgs),
    Memory(memory::MemoryArgs),
}

const EXAMPLES: &str = "\
Examples:
  offerwheel simulate                     # Run the built-in example
  offerwheel simulate --jobs trace.swf    # Run a job trace
  offerwheel replay calls.jsonl           # Play JSON calls
  offerwheel serve                        # Serve the allocator on 127.0.0.1:7070
  offerwheel serve --demo                 # ...with an example cluster, to see its page
  offerwheel memory --pid 4242            # Show what a process tree uses

Exit status: 0 for success, 1 for bad input or a failure, 2 for bad usage.";

/// Parses the command line. clap quotes a bad argument as it is, so the error comes from a second
/// try with control characters escaped.
fn parse_arguments() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        let safe = env::args_os().map(|arg| terminal::safe(&arg.to_string_lossy()).into_owned());
        let plain = || clap::Error::new(error.kind());
        Cli::try_parse_from(safe).err().unwrap_or_else(plain).exit()
    })
}

/// Whether the reader of our output went away, as `head` does once it has enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .any(|cause| cause.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe))
}
