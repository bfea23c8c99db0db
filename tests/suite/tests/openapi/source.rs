//! Words from the product's source, which has no list of all that it knows.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

/// The first group of each match of `pattern` in a file or folder of the repository.
pub(crate) fn find(pattern: &str, path: &str) -> BTreeSet<String> {
    let text = read(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../..")
            .join(path),
    );
    let regex = Regex::new(pattern).unwrap();
    let found = BTreeSet::from_iter(regex.captures_iter(&text).map(|it| it[1].to_owned()));
    assert!(!found.is_empty(), "nothing in {path} matches {pattern}");
    found
}

fn read(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(files) => files.map(|file| read(&file.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}
