//! The signals that end the service, or have it read its files again.

use std::io;

use tokio::runtime::Runtime;

#[cfg(unix)]
pub(super) fn termination() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    // Unless this is caught, a write past `ulimit -f` ends the process instead of failing.
    drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
pub(super) fn termination() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

/// Runs `reload` at every SIGHUP, for as long as the runtime lasts.
#[cfg(unix)]
pub(super) fn on_hangup(runtime: &Runtime, reload: impl Fn() + Send + 'static) -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut hangup = runtime.block_on(async { signal(SignalKind::hangup()) })?;
    runtime.spawn(async move {
        while hangup.recv().await.is_some() {
            tokio::task::block_in_place(&reload);
        }
    });
    Ok(())
}

#[cfg(windows)]
pub(super) fn on_hangup(_runtime: &Runtime, _reload: impl Fn()) -> io::Result<()> {
    Ok(())
}
