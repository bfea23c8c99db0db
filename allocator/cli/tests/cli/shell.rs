//! Runs the commands that the manual and `--help` show, with no need for a shell or for curl.
//!
//! It knows only what those use, and panics on anything else, so no sample goes untested unnoticed.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::served::{Served, serve};

const DEFAULT_ADDRESS: &str = "127.0.0.1:7070";
const SAMPLE_CGROUP: &str = "/sys/fs/cgroup/system.slice/job.service";
const SAMPLE_PID: &str = "4242";
const KILL_THE_SERVICE: &str = "kill -9 $!; wait";

/// What carries out a `curl` line.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Client {
    Ureq,
    Curl,
}

impl Client {
    pub(crate) fn available() -> Vec<Self> {
        if is_installed("curl") {
            vec![Self::Ureq, Self::Curl]
        } else {
            vec![Self::Ureq]
        }
    }
}

/// A folder to work in, and the service once a command has started it.
pub(crate) struct Shell {
    folder: TempDir,
    client: Client,
    served: Option<Served>,
}

impl Shell {
    pub(crate) fn new(client: Client) -> Self {
        let shell = Self {
            folder: TempDir::new().unwrap(),
            client,
            served: None,
        };
        shell.write("memory.current", b"3145728\n");
        shell.write("memory.stat", b"inactive_file 1048576\n");
        shell
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    /// Runs commands that must all succeed, and gives what each printed.
    pub(crate) fn run(&mut self, script: &str) -> Vec<String> {
        let mut printed = Vec::new();
        let mut lines = script.lines();
        while let Some(line) = lines.next() {
            let (line, input) = match line.strip_suffix(" <<'END'") {
                Some(line) => (line, here_document(&mut lines)),
                None => (line, String::new()),
            };
            if line == KILL_THE_SERVICE {
                drop(self.served.take().expect("the service is running"));
                continue;
            }
            printed.push(match &words(line)[..] {
                [] => continue,
                ["offerwheel", "serve", args @ ..] if args != ["--help"] => self.serve(args),
                ["offerwheel", args @ ..] => self.offerwheel(args, &input),
                ["curl", args @ ..] => self.curl(args, &input),
                ["go", args @ ..] if is_installed("go") => {
                    finish(self.spawn(Command::new("go").args(args), ""), line)
                }
                ["go", ..] => String::new(),
                ["cargo", "run", "-p", package, "--example", name] => example(package, name),
                _ => panic!("no test knows how to run: {line}"),
            });
        }
        printed
    }

    /// Listens on a free port, which later commands use in place of the default.
    fn serve(&mut self, args: &[&str]) -> String {
        let args = args.strip_suffix(&["&"]).unwrap_or(args);
        self.served = Some(Served::start(serve().args(args).current_dir(&self.folder)));
        String::new()
    }

    fn offerwheel(&self, args: &[&str], input: &str) -> String {
        if args.contains(&SAMPLE_PID) && !cfg!(target_os = "linux") {
            return String::new();
        }
        let pid = std::process::id().to_string();
        let mut command = Command::new(env!("CARGO_BIN_EXE_offerwheel"));
        command.args(args.iter().map(|&arg| match arg {
            SAMPLE_CGROUP => ".",
            SAMPLE_PID => &pid,
            _ => arg,
        }));
        finish(self.spawn(&mut command, input), &args.join(" "))
    }

    /// Of a stream, which has no end, this gives the first line.
    fn curl(&self, args: &[&str], input: &str) -> String {
        let served = self.served.as_ref().expect("the service is running");
        let call = Call::parse(args, input);
        match self.client {
            Client::Ureq => {
                let body = call.send(served);
                match call.file {
                    _ if call.is_stream => first_line(body),
                    Some(name) => {
                        let bytes: io::Result<Vec<_>> = BufReader::new(body).bytes().collect();
                        self.write(name, &bytes.unwrap());
                        String::new()
                    }
                    None => io::read_to_string(body).unwrap(),
                }
            }
            Client::Curl => {
                let address = served.url.trim_start_matches("http://");
                let mut curl = Command::new("curl");
                curl.args(["--disable", "--noproxy", "*", "--fail"])
                    .args(args.iter().map(|arg| arg.replace(DEFAULT_ADDRESS, address)));
                let mut child = self.spawn(&mut curl, input);
                if !call.is_stream {
                    return finish(child, &args.join(" "));
                }
                let line = first_line(child.stdout.take().unwrap());
                child.kill().unwrap();
                child.wait().unwrap();
                line
            }
        }
    }

    fn spawn(&self, command: &mut Command, input: &str) -> Child {
        let mut child = command
            .current_dir(&self.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        child
    }
}

/// What the arguments of a `curl` line ask for.
#[derive(Default)]
struct Call<'a> {
    path: &'a str,
    body: Option<&'a str>,
    has_type: bool,
    file: Option<&'a str>,
    is_stream: bool,
}

impl<'a> Call<'a> {
    fn parse(args: &[&'a str], input: &'a str) -> Self {
        let mut call = Self::default();
        let mut args = args.iter().copied();
        while let Some(arg) = args.next() {
            let mut value = || args.next().unwrap();
            match arg {
                "-H" => call.has_type = value() == "Content-Type: application/x-ndjson",
                "-X" => call.body = (value() == "POST").then_some(""),
                "--data-binary" => {
                    call.body = Some(match value() {
                        "@-" => input,
                        text => text,
                    });
                }
                "-o" => call.file = Some(value()),
                "-N" => call.is_stream = true,
                "--retry" => drop(value()),
                "--retry-connrefused" | "-f" | "-s" => {}
                _ => {
                    let path = arg.strip_prefix(DEFAULT_ADDRESS);
                    call.path = path.unwrap_or_else(|| panic!("no test knows curl's {arg}"));
                }
            }
        }
        call
    }

    fn send(&self, served: &Served) -> impl Read + use<> {
        let response = match self.body {
            Some(body) => {
                assert!(self.has_type || body.is_empty(), "calls need their type");
                served.post(self.path, body)
            }
            None => served.get(self.path),
        };
        assert_eq!(response.status(), 200, "{}", self.path);
        response.into_body().into_reader()
    }
}

/// As in a shell, the closing word must stand at the very start of its line.
fn here_document<'a>(lines: &mut impl Iterator<Item = &'a str>) -> String {
    let mut text = String::new();
    loop {
        match lines.next().expect("a line that is only END") {
            "END" => return text,
            line => text.extend([line, "\n"]),
        }
    }
}

/// Splits at spaces, up to any comment. A word is either all in single quotes or needs none.
fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() && !rest.starts_with('#') {
        let (word, after) = if let Some(quoted) = rest.strip_prefix('\'') {
            quoted.split_once('\'').expect("a closing quote")
        } else {
            let (word, after) = rest.split_once(' ').unwrap_or((rest, ""));
            let is_plain = !word.contains(|mark| r#"|&;<>()$`\"'*?[]{}"#.contains(mark));
            assert!(is_plain || rest == "&", "{word} needs quotes in: {line}");
            (word, after)
        };
        words.push(word);
        rest = after.trim_start();
    }
    words
}

/// `cargo test` builds and tests each example itself, so this only checks the names.
fn example(package: &str, name: &str) -> String {
    let folder = package.strip_prefix("offerwheel-").unwrap();
    let source = format!("../{folder}/examples/{name}.rs");
    assert!(Path::new(env!("CARGO_MANIFEST_DIR")).join(source).exists());
    String::new()
}

pub(crate) fn is_installed(program: &str) -> bool {
    let is_installed = Command::new(program).arg("--help").output().is_ok();
    if !is_installed {
        eprintln!("skipped: {program} is not installed");
    }
    is_installed
}

fn finish(child: Child, what: &str) -> String {
    let output = child.wait_with_output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{what}: {message}");
    String::from_utf8(output.stdout).unwrap()
}

fn first_line(stream: impl Read) -> String {
    let line = BufReader::new(stream).lines().next();
    line.expect("an event").unwrap()
}
