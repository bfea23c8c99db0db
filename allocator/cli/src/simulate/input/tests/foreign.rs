//! Files of other systems are refused with what to do instead.

use super::super::{read_jobs, read_nodes};
use super::{assert_refused, source};

#[test]
fn a_format_that_is_not_read_is_named_with_what_to_run_or_convert() {
    let one_line = format!("{{\"jobs\":[{}{{}}]}}", "{\"job_id\":1},".repeat(9000));
    for (text, advice) in [
        ("{\n  \"meta\": {\n    \"Slurm\": {}\n", "sacct --parsable2"),
        (&one_line, "sacct --parsable2"),
        (
            "PARTITION AVAIL TIMELIMIT NODES STATE NODELIST\ngpu* up infinite 2 idle g[1-2]\n",
            "scontrol show nodes",
        ),
        (
            "Thu Nov 05 09:00:00 2026\nNODELIST NODES PARTITION STATE CPUS\n",
            "scontrol show nodes",
        ),
        ("JOBID PARTITION NAME USER ST TIME NODES\n", "from squeue"),
        (
            "11/05/2026 09:00:00;E;17.head;user=ada qtime=1793869200\n",
            "PBS accounting, which is not read; convert",
        ),
        (
            "\"JOB_FINISH\" \"10.1\" 1793869200 17 1000 33554450 4\n",
            "LSF accounting, which is not read; convert",
        ),
        (
            "NAME STATUS ROLES AGE VERSION\ng1 Ready <none> 3d v1.33.1\n",
            "status.allocatable",
        ),
        ("apiVersion: v1\nitems:\n", "status.allocatable"),
        ("{\n  \"apiVersion\": \"v1\",\n", "status.allocatable"),
        ("[{\"submit\": 0}]\n", "this is JSON"),
    ] {
        assert_refused(read_jobs(source(text), None), advice);
        assert_refused(read_nodes(source(text)), advice);
    }
}

#[test]
fn slurms_files_under_the_wrong_flags_are_told_apart() {
    assert_refused(read_jobs(source("NodeName=a CPUs=4\n"), None), "to --nodes");
    assert_refused(
        read_nodes(source("JobID|Submit|Elapsed|NCPUS\n")),
        "a table of jobs",
    );
}
