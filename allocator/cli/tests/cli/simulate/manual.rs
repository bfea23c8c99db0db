//! The simulator's pages of the manual say what the command does.

use std::fs;

use offerwheel_cli::limits;

use super::Folder;

fn page(name: &str) -> String {
    let path = format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"));
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

/// A block whose fence names a file is that file; a `console` block is commands and their output.
fn check_commands(page: &str) {
    let blocks = page
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap());
    let (sessions, files): (Vec<_>, Vec<_>) = blocks.partition(|&(fence, _)| fence == "console");
    let files = files
        .iter()
        .filter_map(|&(fence, text)| Some((fence.split_once(' ')?.1, text)));
    let folder = Folder::with(&files.collect::<Vec<_>>());
    let commands: Vec<_> = sessions
        .iter()
        .flat_map(|(_, text)| text.split("$ offerwheel simulate").skip(1))
        .collect();
    assert!(!commands.is_empty());
    for command in commands {
        let (args, shown) = command.split_once('\n').unwrap();
        let printed = folder.text(&args.replace('\'', ""));
        for part in shown.split("...\n") {
            assert!(printed.contains(part), "simulate{args} printed:\n{printed}");
        }
    }
}

#[test]
fn its_commands_print_what_it_shows() {
    check_commands(&page("simulator.md"));
    check_commands(&page("slurm.md"));
}

#[test]
fn its_sacct_command_asks_for_requeued_runs_and_unix_times() {
    let page = page("slurm.md");
    let command = page.split("```").nth(1).unwrap();
    assert!(command.contains("SLURM_TIME_FORMAT=%s sacct") && command.contains("--duplicates"));
}

#[test]
fn it_states_each_limit() {
    let page = page("simulator.md").replace(',', "");
    for (name, value) in [
        ("MAX_LINE_BYTES", limits::MAX_LINE_BYTES as u64),
        ("MAX_JOBS", limits::MAX_JOBS as u64),
        ("MAX_NODES", limits::MAX_NODES as u64),
        ("MAX_ROLES", limits::MAX_ROLES as u64),
        ("MAX_RESOURCE_NAMES", limits::MAX_RESOURCE_NAMES as u64),
        ("MAX_CONSTRAINT_TESTS", limits::MAX_CONSTRAINT_TESTS as u64),
        ("MAX_DURATION_SECONDS", limits::MAX_DURATION_SECONDS),
        ("MAX_TIME_SECONDS", limits::MAX_TIME_SECONDS),
        ("MAX_TITLE_LINES", limits::MAX_TITLE_LINES as u64),
        ("MAX_SETTING_LINES", limits::MAX_SETTING_LINES),
        ("MAX_STRAY_SEPARATORS", limits::MAX_STRAY_SEPARATORS as u64),
        ("MAX_COMPARED", limits::MAX_COMPARED as u64),
        ("MAX_POLICY_BYTES", limits::MAX_POLICY_BYTES as u64),
        ("MAX_NAMES", offerwheel::limits::MAX_NAMES as u64),
        ("MAX_PARTS", offerwheel::limits::MAX_PARTS as u64),
        ("MAX_OPEN_REQUESTS", limits::MAX_OPEN_REQUESTS as u64),
        (
            "MAX_UNPACKED_BYTES",
            offerwheel_cli::text::MAX_UNPACKED_BYTES,
        ),
    ] {
        assert!(
            page.contains(&format!("| {value} | `{name}` |")),
            "{name} is {value}"
        );
    }
}
