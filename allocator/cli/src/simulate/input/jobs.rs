//! Telling a trace's format by its content.

use anyhow::bail;

use super::slurm::sacct;
use super::table::{Header, HeaderSearch, title_limit};
use super::{foreign, job_table, swf};
use crate::limits::MAX_TITLE_LINES;
use crate::simulate::model::Trace;
use crate::text::source::Source;

/// Reads a trace. `role_by` names the columns, joined by `/`, that make up each job's role.
pub fn read_jobs(mut source: Source<'_>, role_by: Option<&str>) -> anyhow::Result<Trace> {
    let titles = source.columns.clone();
    let is_header = |header: &Header| job_table::is_header(header) || sacct::is_header(header);
    let mut machine = swf::MachineComments::default();
    let mut search = HeaderSearch::default();
    let mut unrecognised = Vec::<(u64, String)>::new();
    source.pass_stray_bytes(true);
    while unrecognised.len() <= MAX_TITLE_LINES {
        let Some((line, text)) = foreign::next_line(&mut source)? else {
            break;
        };
        let text = text.as_str();
        if text.trim().is_empty() {
            continue;
        }
        if !titles.is_empty() {
            let header =
                Header::given(&titles, line, text).map_err(|fault| source.error_at(line, fault))?;
            source.step_back();
            return read_table(source, &header, role_by);
        }
        let header = Header::find_delimited(line, text, is_of_sacct);
        if let Some(header) = header.or_else(|| search.find(line, text, is_header)) {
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
    let advice = foreign::advice(unrecognised.iter().map(|(_, text)| text.as_str()));
    let lacks_header = (text.matches('|').count() >= 2).then_some(
        "this is not a trace with a header; if it is from sacct, name its fields with --columns",
    );
    let cause = advice.or(lacks_header).map(str::to_owned).unwrap_or_else(|| {
        format!(
            "this is not a trace: expected a header with columns such as submit, duration and cpus, \
             that of sacct or of Alibaba's pod list, or the 18 numbers of a job in the Standard \
             Workload Format{}",
            title_limit(unrecognised.len())
        )
    });
    Err(source.error_at(*line, cause))
}

fn is_of_sacct(header: &Header) -> bool {
    sacct::is_header(header) && !job_table::is_header(header)
}

fn read_table(source: Source<'_>, header: &Header, role_by: Option<&str>) -> anyhow::Result<Trace> {
    if is_of_sacct(header) || header.has_own_delimiter() {
        sacct::read(source, header, role_by)
    } else {
        job_table::read(source, header, role_by)
    }
}
