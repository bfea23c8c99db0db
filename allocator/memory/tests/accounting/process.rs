use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use offerwheel_memory::{ErrorKind, ProcessTree, Result, TreeUsage, own_usage};

use crate::dir_with;

const KIB: u64 = 1024;
const ROLLUP: &str = "1000-2000 ---p 00000000 00:00 0  [rollup]\nRss: 900 kB\nPss: 100 kB\n\
                      Pss_Dirty: 9 kB\nPss_Anon: 70 kB\nPss_File: 20 kB\nPss_Shmem: 10 kB\n\
                      Swap: 50 kB\nSwapPss: 5 kB\n";

/// Measures process 10 in a made-up `/proc`, given as (process, parent) pairs and further files.
fn measure(processes: &[(u32, u32)], files: &[(&str, &str)]) -> Result<TreeUsage> {
    let dir = dir_with(files);
    for (pid, parent) in processes {
        let process = dir.path().join(pid.to_string());
        fs::create_dir_all(&process).unwrap();
        let stat = format!("{pid} (odd) S 1 (name) S {parent}{}\n", " 0".repeat(48));
        fs::write(process.join("stat"), stat).unwrap();
    }
    ProcessTree::new(10).proc_dir(dir.path()).measure()
}

#[test]
fn pages_shared_by_forked_children_count_once() {
    assert_counted_once("forks", 21);
}

#[test]
fn an_address_space_shared_through_vfork_counts_once() {
    assert_counted_once("vfork", 2);
}

#[test]
fn a_process_whose_main_thread_has_exited_still_counts() {
    assert_counted_once("no-main-thread", 1);
}

/// Measures a real job that has touched 256 MiB.
fn assert_counted_once(shape: &str, processes: usize) {
    let dir = dir_with(&[("job.c", include_str!("job.c"))]);
    let compiled = Command::new("cc")
        .args(["-pthread", "job.c", "-o", "job"])
        .current_dir(&dir)
        .status();
    assert!(compiled.unwrap().success());
    let mut job = Command::new(dir.path().join("job"))
        .arg(shape)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(job.stdout.take().unwrap()).lines();
    assert_eq!(said.next().unwrap().unwrap(), "ready");

    let tree = ProcessTree::new(job.id()).measure();
    assert!(job.wait().unwrap().success());
    let tree = tree.unwrap();
    assert_eq!((tree.processes, tree.unreadable), (processes, 0));
    let mib = tree.usage.total.unwrap() as f64 / f64::from(1 << 20);
    assert!((mib / 256.0 - 1.0).abs() < 0.15, "{mib:.1} MiB");
}

#[test]
fn descendants_at_any_depth_count_and_others_do_not() {
    let files = ["1", "10", "7", "12", "13"].map(|pid| format!("{pid}/smaps_rollup"));
    let files = files.each_ref().map(|name| (name.as_str(), ROLLUP));
    let tree = measure(&[(1, 0), (10, 1), (7, 12), (12, 10), (13, 1)], &files).unwrap();
    let expected = [
        ("mem_total_bytes", 300 * KIB),
        ("mem_anon_bytes", 210 * KIB),
        ("mem_file_bytes", 90 * KIB),
        ("mem_swap_bytes", 15 * KIB),
    ];
    assert_eq!(tree.usage.iter().collect::<Vec<_>>(), expected);
    assert_eq!(tree.processes, 3);
}

#[test]
fn a_process_that_exits_during_the_scan_is_left_out_but_not_its_children() {
    let files = [
        ("10/smaps_rollup", ROLLUP),
        ("12/smaps_rollup", ROLLUP),
        ("13/cmdline", ""),
    ];
    let tree = measure(&[(10, 1), (11, 10), (12, 11)], &files).unwrap();
    assert_eq!(
        (tree.usage.total, tree.processes, tree.unreadable),
        (Some(200 * KIB), 2, 0)
    );
}

#[test]
fn an_unreadable_child_is_counted_and_an_unreadable_root_is_an_error() {
    let processes = [(10, 1), (11, 10)];
    let tree = measure(
        &processes,
        &[("10/smaps_rollup", ROLLUP), ("11/smaps_rollup", "Pss: x")],
    );
    assert_eq!(
        tree.map(|tree| (tree.processes, tree.unreadable)),
        Ok((1, 1))
    );
    let error = measure(&processes, &[("10/smaps_rollup", "Pss: x")]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Malformed);
}

#[test]
fn an_old_kernel_gives_the_total_without_its_parts() {
    let smaps = "1000-2000 r-xp 00000000 fd:01 9  /bin/a\nRss: 8 kB\nPss: 3 kB\n\
                 2000-3000 rw-p 00000000 00:00 0\nRss: 8 kB\nPss: 4 kB\n";
    let tree = measure(&[(10, 1)], &[("10/smaps", smaps)]).unwrap();
    assert_eq!(
        tree.usage.iter().collect::<Vec<_>>(),
        [("mem_total_bytes", 7 * KIB)]
    );
}

#[test]
fn a_reused_number_cannot_make_the_scan_loop() {
    let files = [("10/smaps_rollup", ROLLUP), ("11/smaps_rollup", ROLLUP)];
    assert_eq!(measure(&[(10, 11), (11, 10)], &files).unwrap().processes, 2);
}

#[test]
fn an_unknown_process_is_an_error() {
    assert_eq!(
        measure(&[(11, 10)], &[]).unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[test]
fn this_process_counts_what_it_touches() {
    let touched = std::hint::black_box(vec![1_u8; 32 << 20]);
    assert!(own_usage().unwrap().total > Some(touched.len() as u64 / 2));
}
