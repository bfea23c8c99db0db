//! Where leaked bytes were allocated, from a dhat profile.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::{Debug, Write};
use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::play::{self, Scheduler, play};
use crate::script::Script;

const SITES_SHOWN: usize = 3;
const FRAMES_SHOWN: usize = 4;
/// Crates whose frames say how bytes were allocated, and not for what.
const PLUMBING: [&str; 6] = ["alloc", "core", "std", "hashbrown", "smallvec", "dhat"];

/// The parts of dhat's file that matter here.
#[derive(Deserialize)]
struct Profile {
    #[serde(rename = "pps")]
    sites: Vec<Site>,
    #[serde(rename = "ftbl")]
    frames: Vec<String>,
}

#[derive(Deserialize)]
struct Site {
    #[serde(rename = "eb")]
    live_bytes: u64,
    #[serde(rename = "fs")]
    frames: Vec<usize>,
}

/// Plays `rounds` rounds with whole backtraces, and lists the places that hold most at the end.
pub(crate) fn describe<T: Clone + Debug>(
    script: &Script<T>,
    mut scheduler: impl Scheduler<T>,
    rounds: u64,
) -> Result<String, Box<dyn Error>> {
    // What the scheduler needs anyway is allocated before the profile begins.
    play(&mut scheduler, &script.opening())?;
    play(&mut scheduler, &script.round(0))?;
    let file = tempfile::NamedTempFile::new()?;
    let profiler = dhat::Profiler::builder()
        .file_name(file.path())
        .trim_backtraces(Some(48))
        .build();
    (1..rounds).try_for_each(|round| play(&mut scheduler, &script.round(round)))?;
    drop(profiler);
    let profile: Profile = serde_json::from_slice(&fs::read(file.path())?)?;

    let mut by_callers = BTreeMap::<Vec<String>, u64>::new();
    for site in profile.sites.iter().filter(|site| site.live_bytes > 0) {
        let frames = site
            .frames
            .iter()
            .filter_map(|&frame| profile.frames.get(frame));
        let mut addresses = Vec::from_iter(frames.filter_map(|frame| address(frame)));
        // Inlined functions share the address of their caller.
        addresses.dedup();
        let callers = addresses.into_iter().flat_map(callers_at);
        let callers = callers
            .take_while(|caller| !caller.contains(play::SOURCE))
            .take(FRAMES_SHOWN);
        *by_callers.entry(callers.collect()).or_default() += site.live_bytes;
    }
    let mut sites = Vec::from_iter(by_callers);
    sites.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));

    // Less than a byte a round is not a leak.
    let leaks = sites
        .iter()
        .take(SITES_SHOWN)
        .filter(|&&(_, bytes)| bytes >= rounds);
    let mut text = String::new();
    for (callers, bytes) in leaks {
        writeln!(
            text,
            "\nAfter {rounds} rounds, {bytes} live bytes were allocated in"
        )?;
        callers
            .iter()
            .try_for_each(|caller| writeln!(text, "      {caller}"))?;
    }
    Ok(text)
}

/// A frame reads `0xADDRESS: FUNCTION (FILE:LINE:COLUMN)`.
fn address(frame: &str) -> Option<usize> {
    let (address, _) = frame.strip_prefix("0x")?.split_once(':')?;
    usize::from_str_radix(address, 16).ok()
}

/// The functions at `address` that are not plumbing, the innermost first. dhat names them too, but
/// cuts their paths too short to tell whose they are.
fn callers_at(address: usize) -> Vec<String> {
    let mut callers = Vec::new();
    backtrace::resolve(std::ptr::without_provenance_mut(address), |symbol| {
        let name = symbol
            .name()
            .map_or_else(|| "?".into(), |name| format!("{name:#}"));
        if !is_plumbing(&name, symbol.filename()) {
            let name = without_generics(&name);
            callers.push(match symbol.filename().zip(symbol.lineno()) {
                Some((file, line)) => format!("{name} ({}:{line})", file.display()),
                None => name.into(),
            });
        }
    });
    callers
}

/// A short name ends in its type arguments, which can fill several lines. A whole path stays whole.
fn without_generics(name: &str) -> &str {
    match name.split_once('<') {
        Some((short, _)) if !short.is_empty() && !short.contains("::") => short,
        _ => name,
    }
}

/// A build with only line tables has short names, and one without debug info has no files.
fn is_plumbing(name: &str, file: Option<&Path>) -> bool {
    let file = file.map(Path::to_string_lossy).unwrap_or_default();
    let path = name.trim_start_matches(['<', '&']);
    name.contains("__rust")
        || PLUMBING.iter().any(|package| {
            path.strip_prefix(package)
                .is_some_and(|rest| rest.starts_with("::"))
                || file.contains(&format!("library/{package}/"))
                || (0..10).any(|major| file.contains(&format!("/{package}-{major}.")))
        })
}
