mod cells;
mod foreign;
mod jobs;
mod nodes;
mod sacct_rows;
mod slurm;

use super::Source;

fn source(text: &str) -> Source<'_> {
    Source::new("file", text.as_bytes()).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: anyhow::Result<T>, expected: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
