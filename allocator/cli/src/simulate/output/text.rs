//! The results as tables for a terminal. The answers come first, and the totals last, where a long
//! list cannot hide them.

use std::io::{self, Write};
use std::iter;

use comfy_table::{CellAlignment, Table, presets};

use super::cell::Cell;
use super::columns::{self, SHARE_TITLES, WAIT_TITLES};
use super::comparison::{self, CHANGE_TITLES, Compared};
use super::results::{POLICY_TITLES, Results, policy_rows};
use super::summary::Summary;
use super::{format, totals};
use super::{longest, never_ran};
use crate::terminal::safe;

/// How many roles a comparison shows. The JSON and the report have more.
const COMPARED_ROLES: usize = 30;

pub(in crate::simulate) fn write_text(out: &mut impl Write, results: &Results) -> io::Result<()> {
    for run in never_ran::of(results) {
        write_lines(out, iter::once(run.headline).chain(run.details))?;
        writeln!(out)?;
    }
    for compared in &results.compared {
        write_comparison(out, results, compared)?;
    }
    let (titles, rows) = longest::table(results);
    if !rows.is_empty() {
        writeln!(out, "{}", longest::HEADING)?;
        write_table(out, &titles, rows)?;
    }
    if results.compared.is_empty() {
        return write_summary(out, &results.summary);
    }
    write_lines(out, [format!("{}, in detail", results.policy)])?;
    write_summary(out, &results.summary)?;
    writeln!(out)?;
    write_table(out, &POLICY_TITLES, policy_rows(results))
}

fn write_comparison(
    out: &mut impl Write,
    results: &Results,
    compared: &Compared,
) -> io::Result<()> {
    let own = results.policy.as_str();
    write_lines(out, [format!("{}, against {own}", compared.policy)])?;
    write_lines(out, compared.remark(own))?;
    if !compared.differences.is_empty() {
        let titles = ["setting", own, &compared.policy];
        write_table(out, &titles, compared.difference_rows())?;
    }
    write_lines(out, compared.caution(&results.summary))?;
    write_lines(out, [compared.verdict()])?;
    let shown = comparison::foremost(compared.changes.iter(), COMPARED_ROLES);
    let rows = shown.iter().map(|it| {
        let mark = if it.settings_changed {
            " (changed)"
        } else {
            ""
        };
        let role = Cell::text(format!("{}{mark}", it.role));
        iter::once(role).chain(it.cells()).collect()
    });
    write_table(out, &CHANGE_TITLES, rows)?;
    match compared.changes.len() - shown.len() {
        0 => Ok(()),
        rest => writeln!(
            out,
            "and {} more with smaller changes, which --json and --report list\n",
            format::count(rest)
        ),
    }
}

fn write_summary(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let roles = summary.by_role.iter().map(|(account, figures)| {
        ([Cell::text(account.to_string()), Cell::count(figures.jobs)].into_iter())
            .chain(columns::wait_cells(&figures.waits))
            .chain(columns::share_cells(figures))
            .chain(columns::logged_cell(summary, figures))
            .collect()
    });
    let logged = columns::logged_title(summary);
    let titles = [
        &["role", "jobs"][..],
        &WAIT_TITLES,
        &SHARE_TITLES,
        logged.as_slice(),
    ];
    write_table(out, &titles.concat(), roles)?;

    if summary.sizes.len() > 1 {
        let sizes = summary.sizes.iter().map(|class| {
            let size = Cell::text(columns::size(class));
            let waits = columns::wait_cells(&class.waits);
            iter::once(size).chain(waits).collect()
        });
        write_table(out, &[&["job size"][..], &WAIT_TITLES].concat(), sizes)?;
    }
    let totals = totals::of(summary).into_iter();
    write_lines(out, totals.map(|(title, it)| format!("{title:<17}{it}")))
}

fn write_lines(out: &mut impl Write, lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    (lines.into_iter()).try_for_each(|line| writeln!(out, "{}", safe(&line)))
}

fn write_table(
    out: &mut impl Write,
    titles: &[&str],
    rows: impl IntoIterator<Item = Vec<Cell>>,
) -> io::Result<()> {
    let texts = |row: Vec<Cell>| Vec::from_iter(row.iter().map(|it| safe(&it.text).into_owned()));
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(Vec::from_iter(
            titles.iter().map(|it| safe(it).into_owned()),
        ))
        .add_rows(rows.into_iter().map(texts));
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
