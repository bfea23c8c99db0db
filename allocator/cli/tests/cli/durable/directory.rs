//! Which directories open, and what is said of those that do not.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use flate2::read::GzDecoder;

use super::group::Group;

pub(super) const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/data-1");

#[test]
fn a_damaged_or_incomplete_directory_is_refused() {
    fn flip_a_bit(path: &Path) -> io::Result<()> {
        let mut bytes = fs::read(path)?;
        bytes[100] ^= 1;
        fs::write(path, bytes)
    }
    fn cut(path: &Path) -> io::Result<()> {
        fs::write(path, &fs::read(path)?[..5000])
    }
    type Harm = fn(&Path) -> io::Result<()>;
    let harms: [(&str, Harm, &str); 6] = [
        ("snapshot", flip_a_bit, "`snapshot`: it is damaged"),
        (
            "snapshot",
            |path| fs::write(path, ""),
            "`snapshot`: it is damaged",
        ),
        (
            "snapshot",
            |path| fs::remove_file(path),
            "snapshot is missing",
        ),
        ("log", |path| fs::remove_file(path), "log is missing"),
        ("log", |path| fs::write(path, "text"), "the file `log`"),
        ("log", cut, "the file `log`"),
    ];
    for (file, harm, expected) in harms {
        let group = Group::plan(1);
        unpack_stored(&group);
        harm(&group.directory(0).join(file)).unwrap();
        assert_refused(&mut group.command(0), expected);
    }
}

#[test]
fn a_new_directory_and_its_files_are_for_the_owner_alone() {
    let mut group = Group::of(1);
    group.leader();
    assert_eq!(group.stop(0), Some(0));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&group.directory(0)), 0o700);
    let files = fs::read_dir(group.directory(0)).unwrap();
    let modes = Vec::from_iter(files.map(|file| mode(&file.unwrap().path())));
    assert_eq!(modes, [0o600; 5]);
}

#[test]
fn a_directory_has_one_process_and_one_member() {
    let mut group = Group::of(3);
    group.settle(3);
    let serve = |directory: &Path| {
        let mut command = crate::served::serve();
        command.arg("--data-dir").arg(directory);
        command
    };
    let first = group.directory(0);
    let second = group.directory(1);
    assert_refused(&mut serve(&first), "another process is using it");
    (0..2).for_each(|member| group.kill(member));
    assert_refused(&mut serve(&first), "no peers are given");
    assert_refused(&mut serve(&second), "it belongs to node 2, not 1");
}

#[test]
fn bad_flags_are_refused() {
    let mut group = Group::plan(1);
    let not_a_backup = group.folder.path().join("token");
    let cases = [
        (
            ["--peers", "2=127.0.0.1:1"],
            "node 1 is not among the peers",
        ),
        (
            ["--peers", "1=127.0.0.1:1,1=127.0.0.1:2"],
            "repeats a number",
        ),
        (["--peers", "a=127.0.0.1:1"], "not a whole number"),
        (["--peers", "1=0.0.0.0:1"], "cannot reach it"),
        (["--record", "calls.jsonl"], "cannot be used with"),
        (
            ["--restore", not_a_backup.to_str().unwrap()],
            "cannot restore",
        ),
    ];
    for (flags, expected) in cases {
        assert_refused(group.alone(0).args(flags), expected);
    }
    group.start(0);
    group.leader();
    group.kill(0);
    let mut over_a_state = group.alone(0);
    let over_a_state = over_a_state.arg("--restore").arg(&not_a_backup);
    assert_refused(over_a_state, "only into a new directory");
}

pub(super) fn unpack_stored(group: &Group) {
    fs::create_dir_all(group.directory(0)).unwrap();
    for name in ["log", "snapshot"] {
        let packed = File::open(format!("{STORED}/{name}.gz")).unwrap();
        let mut file = File::create(group.directory(0).join(name)).unwrap();
        io::copy(&mut GzDecoder::new(packed), &mut file).unwrap();
    }
}

#[track_caller]
pub(super) fn assert_refused(command: &mut Command, expected: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(1 | 2)), "{message}");
    assert!(message.contains(expected), "{message}");
    assert!(!message.contains("panicked"), "{message}");
    assert_eq!(output.stdout, b"");
}
