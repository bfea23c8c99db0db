//! The process's one profiler: at most one run, and the outcome of the last.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::profile::{Profile, Run, Sampling};
use super::sampler;
use crate::error::{Error, ErrorKind, Result};

/// What the profiler is doing.
///
/// [`Sampling`] has an example.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ProfilerState {
    /// The run in progress.
    pub running: Option<Run>,
    /// What the last finished run gave. Earlier profiles are not kept.
    pub last: Option<Result<Profile>>,
}

/// Starts a run, which ends with [`stop_profile`] or by itself when its time is up.
///
/// The [module's documentation](crate::heap) has an example.
///
/// # Errors
/// [`ErrorKind::Unavailable`], with the reason, if this process cannot be profiled;
/// [`ErrorKind::AlreadyRunning`]; [`ErrorKind::InvalidArgument`]; and [`ErrorKind::Io`] if the
/// temporary directory cannot be written.
pub fn start_profile(sampling: Sampling) -> Result<Run> {
    sampler::ensure_available()?;
    let mut profiler = lock();
    if let Some(run) = profiler.state.running {
        let seconds = run.remaining().as_secs();
        let message = format!("profile {} is being taken, for {seconds} s more", run.id());
        return Err(Error::new(ErrorKind::AlreadyRunning, message));
    }
    let run = Run::new(profiler.runs + 1, sampling)?;
    // The timer comes first, so that sampling is never on without one.
    thread::Builder::new()
        .name("heap-profile".into())
        .spawn(move || stop_when_due(run))
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}")))?;
    run.begin()?;
    profiler.runs += 1;
    profiler.state.running = Some(run);
    Ok(run)
}

/// Ends the run in progress and returns its profile.
///
/// The [module's documentation](crate::heap) has an example.
///
/// # Errors
/// [`ErrorKind::Unavailable`]; [`ErrorKind::NotRunning`]; and [`ErrorKind::Io`] if the dump
/// fails, which also ends the run.
pub fn stop_profile() -> Result<Profile> {
    sampler::ensure_available()?;
    let outcome = lock().finish();
    FINISHED.notify_all();
    outcome.unwrap_or_else(|| {
        Err(Error::new(
            ErrorKind::NotRunning,
            "no profile is being taken",
        ))
    })
}

/// The run in progress and the last profile.
///
/// [`Sampling`] has an example.
///
/// # Errors
/// [`ErrorKind::Unavailable`], with the reason, if this process cannot be profiled.
pub fn profiler_state() -> Result<ProfilerState> {
    sampler::ensure_available()?;
    Ok(lock().state.clone())
}

struct Profiler {
    runs: u64,
    state: ProfilerState,
}

/// Global, because the sampling that it controls is.
static PROFILER: Mutex<Profiler> = Mutex::new(Profiler {
    runs: 0,
    state: ProfilerState {
        running: None,
        last: None,
    },
});

/// Lets the timer's thread go when its run is stopped early.
static FINISHED: Condvar = Condvar::new();

impl Profiler {
    fn finish(&mut self) -> Option<Result<Profile>> {
        self.state.last = Some(self.state.running.take()?.end());
        self.state.last.clone()
    }
}

fn lock() -> MutexGuard<'static, Profiler> {
    PROFILER.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stop_when_due(run: Run) {
    let is_running = |profiler: &mut Profiler| profiler.state.running == Some(run);
    let (mut profiler, wait) = FINISHED
        .wait_timeout_while(lock(), run.remaining(), is_running)
        .unwrap_or_else(PoisonError::into_inner);
    if wait.timed_out() {
        profiler.finish();
    }
}
