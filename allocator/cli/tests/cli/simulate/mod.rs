mod answers;
mod backfill;
mod compare;
mod gangs;
mod gpus;
mod manual;
mod output;
mod released;
mod scheduling;
mod sharing;
mod slurm;
mod terms;

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const STYLES: [&str; 2] = ["--style offers", "--style requests"];

/// A folder of input files, in which `simulate` runs.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_offerwheel"));
        command
            .current_dir(&self.0)
            .arg("simulate")
            .args(args.split_whitespace());
        command
    }

    fn run(&self, args: &str) -> Output {
        self.command(args).output().unwrap()
    }

    fn text(&self, args: &str) -> String {
        let output = self.run(args);
        assert!(
            output.status.success(),
            "{args}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, args: &str) -> Value {
        serde_json::from_str(&self.text(&format!("--json {args}"))).unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

/// A job table with these rows, each repeated so many times.
fn table(header: &str, rows: &[(usize, &str)]) -> String {
    let rows = rows
        .iter()
        .map(|&(count, row)| format!("{row}\n").repeat(count));
    format!("{header}\n{}", rows.collect::<String>())
}
