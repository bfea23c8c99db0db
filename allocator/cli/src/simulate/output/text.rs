//! The results as tables for a terminal. The totals come last, where a long list cannot hide them.

use std::io::{self, Write};
use std::iter;

use comfy_table::{CellAlignment, Table, presets};

use super::Results;
use super::comparison::{self, CHANGE_TITLES, POLICY_TITLES};
use super::format::{self, SHARE_TITLES, WAIT_TITLES};
use super::summary::Summary;
use crate::terminal::safe;

/// How many roles a comparison shows. The JSON and the report have more.
const COMPARED_ROLES: usize = 30;

pub(in crate::simulate) fn write_text(out: &mut impl Write, results: &Results) -> io::Result<()> {
    write_summary(out, &results.summary)?;
    if results.compared.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    for compared in &results.compared {
        writeln!(
            out,
            "{}, against {}",
            safe(&compared.policy),
            safe(&results.policy)
        )?;
        for sentence in format::left_out(&compared.summary)
            .into_iter()
            .chain([compared.verdict()])
        {
            writeln!(out, "{}", safe(&sentence))?;
        }
        let (shown, rest) = compared
            .changes
            .split_at(compared.changes.len().min(COMPARED_ROLES));
        let rows = shown
            .iter()
            .map(|it| iter::once(it.role.clone()).chain(it.cells()).collect());
        write_table(out, [&["role"][..], &CHANGE_TITLES].concat(), rows)?;
        if !rest.is_empty() {
            writeln!(
                out,
                "and {} more with smaller changes, which --json and --report list\n",
                format::count(rest.len())
            )?;
        }
    }
    write_table(out, POLICY_TITLES.into(), comparison::policy_rows(results))
}

fn write_summary(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    if let Some(sentence) = format::left_out(summary) {
        writeln!(out, "{}\n", safe(&sentence))?;
    }
    let roles = summary.by_role.iter().map(|(account, figures)| {
        ([account.to_string(), format::count(figures.jobs)].into_iter())
            .chain(format::wait_cells(&figures.waits))
            .chain(format::share_cells(figures))
            .chain(format::logged_cell(summary, figures))
            .collect()
    });
    let logged = format::logged_title(summary);
    write_table(
        out,
        [
            &["role", "jobs"][..],
            &WAIT_TITLES,
            &SHARE_TITLES,
            logged.as_slice(),
        ]
        .concat(),
        roles,
    )?;

    if summary.sizes.len() > 1 {
        let sizes = summary.sizes.iter();
        let sizes = sizes.map(|class| {
            [
                &[format::size(class)][..],
                &format::wait_cells(&class.waits),
            ]
            .concat()
        });
        write_table(out, [&["job size"][..], &WAIT_TITLES].concat(), sizes)?;
    }
    if !summary.not_started.is_empty() {
        for sentence in format::not_started(summary) {
            writeln!(out, "{}", safe(&sentence))?;
        }
        writeln!(out)?;
    }
    for (title, figures) in format::totals(summary) {
        writeln!(out, "{title:<17}{}", safe(&figures))?;
    }
    Ok(())
}

fn write_table(
    out: &mut impl Write,
    titles: Vec<&str>,
    rows: impl Iterator<Item = Vec<String>>,
) -> io::Result<()> {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(titles)
        .add_rows(rows.map(|row| Vec::from_iter(row.iter().map(|cell| safe(cell).into_owned()))));
    for (index, column) in table.column_iter_mut().enumerate() {
        let is_name = index == 0;
        column.set_padding((if is_name { 0 } else { 2 }, 0));
        column.set_cell_alignment(if is_name {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    writeln!(out, "{}\n", table.trim_fmt())
}
