//! Telling a trace's format by its content.

use anyhow::bail;

use super::slurm::sacct;
use super::table::{Header, HeaderSearch, title_limit};
use super::{job_table, swf};
use crate::limits::MAX_TITLE_LINES;
use crate::simulate::model::Trace;
use crate::text::source::Source;

/// Reads a trace. `role_by` names the columns, joined by `/`, that make up each job's role.
pub fn read_jobs(mut source: Source<'_>, role_by: Option<&str>) -> anyhow::Result<Trace> {
    let titles = source.columns.clone();
    let is_header = |header: &Header| job_table::is_header(header) || sacct::is_header(header);
    let mut machine = swf::Machine::default();
    let mut search = HeaderSearch::default();
    let mut unrecognised = Vec::new();
    while unrecognised.len() <= MAX_TITLE_LINES {
        let Some((line, text)) = source.next_line()? else {
            break;
        };
        if text.trim().is_empty() {
            continue;
        }
        if !titles.is_empty() {
            let header =
                Header::given(&titles, line, text).map_err(|fault| source.error_at(line, fault))?;
            source.step_back();
            return read_table(source, &header, role_by);
        }
        if let Some(header) = search.find(line, text, is_header) {
            return read_table(source, &header, role_by);
        }
        if machine.read_comment(text) {
            continue;
        }
        unrecognised.push((line, text.to_owned()));
        if swf::is_job(text) {
            // What came before is a title, or else damaged jobs, which must be counted.
            unrecognised.retain(|(_, text)| text.trim_start().starts_with(char::is_numeric));
            return swf::read(source, machine, unrecognised, role_by);
        }
    }
    let Some((line, text)) = unrecognised.first() else {
        bail!("{}: the file has no jobs", source.name());
    };
    let cause = sacct::advice(text).map(str::to_owned).unwrap_or_else(|| {
        format!(
            "this is not a trace: expected a header with columns such as submit, duration and cpus, \
             that of sacct or of Alibaba's pod list, or the 18 numbers of a job in the Standard \
             Workload Format{}",
            title_limit(unrecognised.len())
        )
    });
    Err(source.error_at(*line, cause))
}

fn read_table(source: Source<'_>, header: &Header, role_by: Option<&str>) -> anyhow::Result<Trace> {
    if sacct::is_header(header) && !job_table::is_header(header) {
        sacct::read(source, header, role_by)
    } else {
        job_table::read(source, header, role_by)
    }
}
