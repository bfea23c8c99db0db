//! `offerwheel replay`: plays JSON calls and prints their replies.

mod player;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use offerwheel::ErrorKind;
use offerwheel::json::MAX_RECORDED_LINE_BYTES;
use serde::de::IgnoredAny;

use self::player::{Failure, Player};
use crate::text::{LineError, Lines, name_of};

/// Play JSON calls, one to a line, and print the replies
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct ReplayArgs {
    /// The calls, or - for standard input
    file: PathBuf,

    /// Go on after a call fails; the exit status is still 1
    #[arg(long)]
    keep_going: bool,
}

const EXAMPLES: &str = r#"Examples:
  offerwheel replay recording.jsonl
  offerwheel replay - <<'END'
{"call":"add_agent","agent":"a1","resources":"cpus:4;mem:8192"}
{"call":"add_framework","framework":"web","roles":["eng/web"]}
{"call":"allocate","at":1}
END

Only errors and calls with something to say print a line. Output is flushed before waiting for
input, so a program can drive the allocator over pipes."#;

pub(crate) fn run(args: &ReplayArgs) -> anyhow::Result<ExitCode> {
    let name = name_of(&args.file);
    let unreadable = || format!("cannot read {name}");
    let mut lines = Lines::open(&args.file, MAX_RECORDED_LINE_BYTES).with_context(unreadable)?;
    let mut out = BufWriter::new(io::stdout().lock());
    let mut player = Player::default();
    let mut failures = 0_u64;
    let mut first_failure = None;

    while args.keep_going || failures == 0 {
        if lines.may_wait() {
            out.flush()?;
        }
        let played = match lines.next_line() {
            Ok(None) => break,
            Ok(Some(line)) if line.trim().is_empty() => continue,
            Ok(Some(line)) => player.play(line),
            Err(why @ LineError::TooLong(_)) => Err(Failure::new(ErrorKind::LimitExceeded, why)),
            Err(why @ LineError::NotText) => Err(Failure::new(ErrorKind::InvalidCall, why)),
            Err(LineError::Io(error)) => return Err(error).with_context(unreadable),
        };
        let played = played.map_err(
            |failure| match lines.unfinished().is_some_and(is_cut_short) {
                true => Failure::new(ErrorKind::InvalidCall, "the file is cut short in this line"),
                false => failure,
            },
        );
        match played {
            Ok(None) => {}
            Ok(Some(reply)) => writeln!(out, "{reply}")?,
            Err(failure) => {
                let line = lines.number();
                writeln!(out, "{}", failure.error_line(line))?;
                if let Failure::Fatal(error) = failure {
                    out.flush()?;
                    bail!("{name}, line {line}: {error}");
                }
                failures += 1;
                first_failure.get_or_insert((line, failure));
            }
        }
    }
    out.flush()?;

    match first_failure {
        None => Ok(ExitCode::SUCCESS),
        Some((line, error)) if failures == 1 => bail!("{name}, line {line}: {error}"),
        Some((line, error)) => {
            bail!("{name}: {failures} calls failed, the first on line {line}: {error}")
        }
    }
}

/// Whether it is the start of some JSON, as a crash leaves the last line of a recording.
fn is_cut_short(line: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(line).is_err_and(|error| error.is_eof())
}
