//! The commands in the manual's pages on the service and on memory work, and so do those in `--help`.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use offerwheel::json::MAX_LINE_BYTES;
use offerwheel_service::limits;
use serde_json::Value;

use crate::shell::{Client, Shell};

const SWF: &str = "; MaxProcs: 100\n1 0 5 100 80 -1 -1 80 -1 -1 1 7 2 -1 -1 -1 -1 -1\n";
const PODS: &str = "\
name,cpu_milli,memory_mib,num_gpu,gpu_milli,qos,creation_time,deletion_time,scheduled_time
p0,1500,100,1,500,LS,10,70,20
";

fn page(name: &str) -> String {
    fs::read_to_string(format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The `N` blocks of a page that are in `language`, without the indent of their fences.
pub(crate) fn blocks<const N: usize>(name: &str, language: &str) -> [String; N] {
    let page = page(name);
    let mut lines = page.lines();
    let mut blocks = Vec::new();
    while let Some(fence) = lines.next() {
        if let Some(indent) = fence.strip_suffix(&format!("```{language}")) {
            let block = lines.by_ref().take_while(|line| line.trim() != "```");
            let block: Vec<_> = block
                .map(|line| line.strip_prefix(indent).unwrap_or(line))
                .collect();
            blocks.push(block.join("\n"));
        }
    }
    blocks.try_into().expect("a test for each block")
}

/// Runs the examples at the end of a `--help`, as they are printed.
fn run_examples(shell: &mut Shell, subcommand: &str) -> Vec<String> {
    let help = shell.run(&format!("offerwheel {subcommand} --help"));
    let (_, examples) = help[0].split_once("Examples:\n").expect("examples");
    shell.run(examples.split("\n\n").next().unwrap())
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn the_first_commands_of_the_service_get_an_offer_like_the_one_shown() {
    let [start, _, _, _, _] = blocks("service.md", "sh");
    let [events] = blocks("service.md", "json");
    let shown: Vec<_> = events.lines().map(json).collect();
    let keys = |event: &Value| Vec::from_iter(event.as_object().unwrap().keys().cloned());
    for client in Client::available() {
        let printed = Shell::new(client).run(&start);
        let [.., replies, event] = &printed[..] else {
            panic!("{printed:?}");
        };
        assert_eq!(*replies, "{\"ok\":true}\n".repeat(2));
        assert_eq!(json(event)["resources"], "cpus:4;mem:8192");
        assert_eq!(keys(&json(event)), keys(&shown[0]));
    }
}

#[test]
fn the_commands_for_looking_at_the_cluster_work() {
    let [start, _, demo, state, _] = blocks("service.md", "sh");
    let (demo, _comment) = demo.split_once('#').unwrap();
    Shell::new(Client::Ureq).run(&format!("{demo}&"));
    let printed = Shell::new(Client::Ureq).run(&format!("{start}\n{state}"));
    assert_eq!(json(printed.last().unwrap())["list"], json("[]"));
}

#[test]
fn the_command_that_changes_a_setting_reads_it_back() {
    let [start, configure, _, _, _] = blocks("service.md", "sh");
    let printed = Shell::new(Client::Ureq).run(&format!("{start}\n{configure}"));
    let config = printed.last().unwrap().lines().last().unwrap();
    assert_eq!(json(config)["config"]["offer_timeout"], 30);
}

#[test]
#[cfg_attr(not(all(unix, feature = "profiling")), ignore = "needs the profiler")]
fn the_commands_for_finding_a_leak_download_a_profile() {
    let [_, _, _, _, profile] = blocks("service.md", "sh");
    for client in Client::available() {
        let mut shell = Shell::new(client);
        shell.run("offerwheel serve &");
        let printed = shell.run(&profile);
        assert!(json(&printed[1])["running"].is_object(), "{printed:?}");
    }
}

#[test]
#[cfg_attr(not(all(unix, feature = "raft")), ignore = "needs a data directory")]
fn the_commands_on_surviving_a_crash_find_the_agent_again() {
    let [crash, _group] = blocks("durability.md", "sh");
    let printed = Shell::new(Client::Ureq).run(&crash);
    assert_eq!(json(printed.last().unwrap())["list"][0]["agent"], "a1");
}

#[test]
fn the_commands_on_memory_give_figures() {
    let [measure, example] = blocks("memory.md", "sh");
    let mut shell = Shell::new(Client::Ureq);
    for printed in [shell.run(&measure), run_examples(&mut shell, "memory")] {
        assert!(printed[0].contains("2097152"), "{printed:?}");
        if cfg!(target_os = "linux") {
            assert!(json(&printed[1])["mem_total_bytes"].as_u64() > Some(0));
        }
    }
    shell.run(&example);
}

#[test]
fn the_examples_of_serve_get_an_offer() {
    for client in Client::available() {
        let printed = run_examples(&mut Shell::new(client), "serve").concat();
        assert!(printed.contains(r#""event":"offer""#), "{printed}");
        assert!(printed.contains("offerwheel_agents 1\n"), "{printed}");
    }
}

#[test]
fn the_other_examples_work() {
    let mut shell = Shell::new(Client::Ureq);
    shell.write("jobs.csv", include_bytes!("../../example/jobs.csv"));
    shell.write("nodes.csv", include_bytes!("../../example/nodes.csv"));
    shell.write("policy.toml", include_bytes!("../../example/policy.toml"));
    shell.write("sacct.log", b"JobID|Submit|Elapsed|NCPUS\n1|0|00:01:00|2\n");
    shell.write("slurm.conf", b"NodeName=n[1-2] CPUs=4\n");
    shell.write("pods.csv", PODS.as_bytes());
    shell.write("trace.swf", SWF.as_bytes());
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(SWF.as_bytes()).unwrap();
    shell.write("trace.swf.gz", &packed.finish().unwrap());
    for name in ["calls.jsonl", "recording.jsonl"] {
        shell.write(name, br#"{"call":"stats"}"#);
    }

    run_examples(&mut shell, "");
    for printed in run_examples(&mut shell, "simulate") {
        assert!(printed.contains("finished"), "{printed}");
    }
    let printed = run_examples(&mut shell, "replay");
    assert_eq!(json(&printed[1])["offers"][0]["framework"], "web");
}

#[test]
fn the_page_on_the_service_states_each_limit() {
    let page = (page("service.md") + &page("access.md")).replace(',', "");
    let seconds = limits::DEFAULT_CLIENT_TIMEOUT.as_secs() as usize;
    for (name, value, unit) in [
        ("MAX_HEAD_BYTES", limits::MAX_HEAD_BYTES >> 10, " KiB"),
        ("MAX_BODY_BYTES", limits::MAX_BODY_BYTES >> 20, " MiB"),
        ("MAX_LINE_BYTES", MAX_LINE_BYTES >> 20, " MiB"),
        (
            "MAX_BUFFERED_BYTES",
            limits::MAX_BUFFERED_BYTES >> 20,
            " MiB",
        ),
        ("DEFAULT_MAX_CLIENTS", limits::DEFAULT_MAX_CLIENTS, ""),
        ("SPARE_CONNECTIONS", limits::SPARE_CONNECTIONS, ""),
        ("DEFAULT_CLIENT_TIMEOUT", seconds, " s"),
        ("MAX_UNREAD_EVENTS", limits::MAX_UNREAD_EVENTS, ""),
        ("QUEUE_CAPACITY", limits::QUEUE_CAPACITY, " batches"),
        ("MAX_TOKEN_BYTES", limits::MAX_TOKEN_BYTES, " printable"),
        (
            "MAX_TOKEN_NAME_BYTES",
            limits::MAX_TOKEN_NAME_BYTES,
            " bytes",
        ),
        ("MAX_TOKENS", limits::MAX_TOKENS, ""),
        ("MAX_PEM_BYTES", limits::MAX_PEM_BYTES >> 20, " MiB"),
    ] {
        let row = page
            .lines()
            .find(|row| row.contains(&format!("| `{name}` |")));
        let stated = format!("| {value}{unit} ");
        assert!(
            row.is_some_and(|row| row.contains(&stated)),
            "{name} is {value}{unit}"
        );
    }
}
