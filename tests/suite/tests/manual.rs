//! The samples of the manual that are no doctests.

use offerwheel::json::{Session, error_line, parse_resources};

const CALLS: &str = include_str!("../../../docs/calls.md");
const FAIRNESS: &str = include_str!("../../../docs/fairness.md");
const GPUS: &str = include_str!("../../../docs/gpus.md");
const JOBS: &str = include_str!("../../../docs/jobs.md");
const RULES: &str = include_str!("../../../docs/rules.md");
const RECLAIM: &str = include_str!("../../../docs/reclaim.md");
const REQUESTS: &str = include_str!("../../../docs/requests.md");
const TIME: &str = include_str!("../../../docs/time.md");
const RESOURCES: &str = include_str!("../../../docs/resources.md");
const SHARING: &str = include_str!("../../../docs/sharing.md");

/// The fenced blocks of one language.
fn blocks<'a>(page: &'a str, language: &'a str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    let blocks: Vec<_> = fenced
        .filter_map(|block| block.strip_prefix(language))
        .collect();
    assert!(!blocks.is_empty(), "no {language} block");
    blocks
}

/// Plays the calls among these lines in a new session. The other lines are its replies.
fn check_exchange(lines: &str) {
    let (calls, shown): (Vec<_>, Vec<_>) = lines
        .lines()
        .partition(|line| line.starts_with(r#"{"call""#));
    let mut session = Session::new();
    let replies = (1..).zip(calls).filter_map(|(line, call)| {
        match call.parse().and_then(|call| session.play(&call)) {
            Ok(reply) => (!reply.is_empty()).then(|| reply.to_string()),
            Err(error) => Some(error_line(line, &error)),
        }
    });
    assert_eq!(replies.collect::<Vec<_>>(), shown);
}

#[test]
fn each_exchange_gets_the_replies_shown() {
    [CALLS, FAIRNESS, GPUS, JOBS, RECLAIM, REQUESTS, RULES, TIME]
        .into_iter()
        .flat_map(|page| blocks(page, "jsonl\n"))
        .for_each(check_exchange);
}

#[test]
fn the_shared_site_runs_from_start_to_end_as_shown() {
    check_exchange(&blocks(SHARING, "jsonl\n").concat());
}

#[test]
fn the_tutorials_samples_add_up_to_its_example() {
    let page = include_str!("../../../docs/tutorial.md");
    let example = include_str!("../../../allocator/leakcheck/examples/tutorial.rs");
    let (_, below_header) = example.split_once("\n\n").unwrap();
    let (program, _) = below_header.split_once("\n#[test]").unwrap();
    assert_eq!(blocks(page, "rust\n").join("\n"), program);
}

#[test]
fn the_mesos_sample_is_the_text_shown_beside_it() {
    let (mesos, text) = (
        blocks(RESOURCES, "json\n")[0],
        blocks(RESOURCES, "text\n")[0],
    );
    assert_eq!(parse_resources(mesos).unwrap().to_string(), text.trim());
}

#[test]
fn the_table_of_forms_prints_as_it_is_written() {
    let table = RESOURCES.split("| written | is |").nth(1).unwrap();
    let rows = table.lines().skip(2).take_while(|row| row.starts_with('|'));
    let examples: Vec<_> = rows.map(|row| row.split('`').nth(1).unwrap()).collect();
    assert!(examples.len() > 5);
    for example in examples {
        assert_eq!(parse_resources(example).unwrap().to_string(), example);
    }
}
