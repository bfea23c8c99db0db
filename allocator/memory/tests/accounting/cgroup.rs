use offerwheel_memory::{Cgroup, CgroupVersion, ErrorKind, Usage};

use crate::dir_with;

fn usage(files: &[(&str, &str)]) -> Usage {
    Cgroup::open(dir_with(files).path())
        .unwrap()
        .usage()
        .unwrap()
}

fn values(usage: Usage) -> Vec<(&'static str, u64)> {
    usage.iter().collect()
}

/// A job whose page cache has filled its limit, and which needs less than a third of it.
const FULL_OF_CACHE: [(&str, u64); 8] = [
    ("mem_total_bytes", 1000),
    ("mem_anon_bytes", 200),
    ("mem_file_bytes", 790),
    ("mem_mapped_file_bytes", 30),
    ("mem_unevictable_bytes", 4),
    ("mem_swap_bytes", 50),
    ("mem_limit_bytes", 1024),
    ("mem_working_set_bytes", 300),
];

#[test]
fn version_1_reports_rss_as_anonymous_and_includes_child_groups() {
    let stat = "cache 1\nrss 2\nmapped_file 3\nswap 5\ninactive_file 6\nunevictable 7\n\
                total_cache 790\ntotal_rss_huge 8\ntotal_rss 200\ntotal_mapped_file 30\n\
                total_swap 50\ntotal_inactive_file 700\ntotal_unevictable 4\n";
    let usage = usage(&[
        ("memory.usage_in_bytes", "1000\n"),
        ("memory.limit_in_bytes", "1024\n"),
        ("memory.stat", stat),
    ]);
    assert_eq!(values(usage), FULL_OF_CACHE);
}

#[test]
fn version_2_gives_the_same_breakdown() {
    let stat = "anon_thp 9\nanon 200\nfile_mapped 30\nfile 790\ninactive_file 700\nunevictable 4\n";
    let usage = usage(&[
        ("memory.current", "1000\n"),
        ("memory.max", "1024\n"),
        ("memory.swap.current", "50\n"),
        ("memory.stat", stat),
    ]);
    assert_eq!(values(usage), FULL_OF_CACHE);
}

#[test]
fn counters_read_at_different_instants_do_not_underflow() {
    let usage = usage(&[
        ("memory.usage_in_bytes", "1000\n"),
        ("memory.memsw.usage_in_bytes", "900\n"),
        ("memory.stat", "total_swap 0\ntotal_inactive_file 1001\n"),
    ]);
    assert_eq!((usage.swap, usage.working_set), (Some(0), Some(0)));
}

#[test]
fn every_spelling_of_no_limit_is_no_limit() {
    for limit in [
        ("memory.max", "max\n"),
        ("memory.limit_in_bytes", "9223372036854771712\n"),
        ("memory.limit_in_bytes", "9223372036854710272\n"),
        ("memory.limit_in_bytes", "8796093018112\n"),
        ("memory.limit_in_bytes", "140737488289792\n"),
        ("memory.limit_in_bytes", "18446744073709551615\n"),
    ] {
        assert_eq!(usage(&[limit]).limit, None, "{limit:?}");
    }
    assert_eq!(usage(&[("memory.max", "0\n")]).limit, Some(0));
    let eight_tib = [("memory.limit_in_bytes", "8796093022208\n")];
    assert_eq!(usage(&eight_tib).limit, Some(8 << 40));
}

#[test]
fn the_root_has_a_total_without_a_counter() {
    let usage = usage(&[("memory.stat", "anon 200\nfile 790\ninactive_file 700\n")]);
    assert_eq!((usage.total, usage.working_set), (Some(990), Some(290)));
}

#[test]
fn what_is_missing_is_absent_and_the_rest_is_reported() {
    let no_counter = [("memory.stat", "total_rss 7\ntotal_inactive_file 1\n")];
    assert_eq!(values(usage(&no_counter)), [("mem_anon_bytes", 7)]);
    assert_eq!(
        values(usage(&[("memory.current", "9")])),
        [("mem_total_bytes", 9)]
    );
}

#[test]
fn statistics_alone_tell_the_version() {
    for (stat, version) in [
        ("anon 1\n", CgroupVersion::V2),
        ("total_rss 1\n", CgroupVersion::V1),
    ] {
        let dir = dir_with(&[("memory.stat", stat)]);
        assert_eq!(Cgroup::open(dir.path()).unwrap().version(), version);
    }
}

#[test]
fn a_malformed_value_is_named_by_file_and_line() {
    let dir = dir_with(&[
        ("memory.current", "1"),
        ("memory.stat", "anon 1\nfile -3\n"),
    ]);
    let error = Cgroup::open(dir.path()).unwrap().usage().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Malformed);
    let expected = r#"memory.stat, line 2: expected a number of bytes, found "-3""#;
    assert!(error.to_string().ends_with(expected), "{error}");
}

#[test]
fn a_directory_that_is_no_memory_cgroup_is_refused() {
    let dir = dir_with(&[("cpu.max", "max 100000\n")]);
    for path in [dir.path().to_owned(), dir.path().join("absent")] {
        assert_eq!(Cgroup::open(path).unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_current_cgroup_lists_this_process_and_counts_its_memory() {
    let cgroup = match Cgroup::current() {
        Err(error) if error.kind() == ErrorKind::NotFound => return eprintln!("skipped: {error}"),
        other => other.unwrap(),
    };
    let members = std::fs::read_to_string(cgroup.dir().join("cgroup.procs")).unwrap();
    assert!(
        members
            .lines()
            .any(|pid| pid == std::process::id().to_string())
    );

    let touched = std::hint::black_box(vec![1_u8; 64 << 20]);
    assert!(cgroup.usage().unwrap().anon > Some(touched.len() as u64 / 2));
}
