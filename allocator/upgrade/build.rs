//! Unpacks the old core and the old wheel, and fits each crate to be a module of this one.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;

use flate2::read::GzDecoder;

const ARCHIVE: &str = "b4f713a.tar.gz";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={ARCHIVE}");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(ARCHIVE)?));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let kind = entry.header().entry_type();
        if kind.is_dir() {
            fs::create_dir_all(out.join(path))?;
        } else if kind.is_file() {
            let module = match path.starts_with("timerwheel") {
                true => "wheel",
                false => "engine",
            };
            let mut source = String::new();
            entry.read_to_string(&mut source)?;
            fs::write(out.join(path), as_module(&source, module))?;
        }
    }
    Ok(())
}

/// Moves a file's paths under `module`, turns its features on, and leaves out its tests and docs.
/// Every line keeps its number.
fn as_module(source: &str, module: &str) -> String {
    let lines = source.lines().map(|line| match line.trim_start() {
        // An included file may have no inner attributes.
        start if start.starts_with("#![") || start.starts_with("//!") => "",
        // Some macros need a doc comment, though an empty one will do.
        start if start.starts_with("///") => "///",
        _ => line,
    });
    lines
        .collect::<Vec<_>>()
        .join("\n")
        .replace("crate::", &format!("crate::{module}::"))
        .replace("offerwheel_timer::", "crate::wheel::")
        .replace(r#"feature = "json""#, "true")
        .replace(r#"feature = "save""#, "true")
        .replace("cfg(test)", "cfg(false)")
}
