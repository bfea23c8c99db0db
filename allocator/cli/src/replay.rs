//! `offerwheel replay`: plays JSON calls and prints their replies.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use offerwheel::json::{MAX_LINE_BYTES, Session, error_line};
use offerwheel::{Error, ErrorKind};
use serde::de::IgnoredAny;

use crate::text::{LineError, Lines, name_of};

/// Play JSON calls, one to a line, and print the replies
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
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

pub(crate) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let name = name_of(&args.file);
    let unreadable = || format!("cannot read {name}");
    let mut lines = Lines::open(&args.file, MAX_LINE_BYTES).with_context(unreadable)?;
    let mut out = BufWriter::new(io::stdout().lock());
    let mut session = Session::new();
    let mut failures = 0_u64;
    let mut first_failure = None;

    while args.keep_going || failures == 0 {
        if lines.may_wait() {
            out.flush()?;
        }
        let call = match lines.next_line() {
            Ok(None) => break,
            Ok(Some(line)) if line.trim().is_empty() => continue,
            Ok(Some(line)) => line.parse(),
            Err(why @ LineError::TooLong(_)) => Err(refusal(ErrorKind::LimitExceeded, &why)),
            Err(why @ LineError::NotText) => Err(refusal(ErrorKind::InvalidCall, &why)),
            Err(LineError::Io(error)) => return Err(error).with_context(unreadable),
        };
        let call = call.map_err(|error| match lines.unfinished().is_some_and(is_cut_short) {
            true => Error::new(ErrorKind::InvalidCall, "the file is cut short in this line"),
            false => error,
        });
        match call.and_then(|call| session.play(&call)) {
            Ok(reply) if reply.is_empty() => {}
            Ok(reply) => writeln!(out, "{reply}")?,
            Err(error) => {
                writeln!(out, "{}", error_line(lines.number(), &error))?;
                failures += 1;
                first_failure.get_or_insert((lines.number(), error));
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

fn refusal(kind: ErrorKind, why: &LineError) -> Error {
    Error::new(kind, why.to_string())
}
