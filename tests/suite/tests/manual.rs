//! The manual's links, and those of its samples that are no doctests.

use std::fs;
use std::path::{Path, PathBuf};

use offerwheel::json::{Session, error_line, parse_resources};

/// A Markdown file of the repository.
struct Page {
    /// From the repository's root.
    path: PathBuf,
    text: String,
}

fn in_repository(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

fn read(path: impl AsRef<Path>) -> String {
    let path = in_repository(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

impl Page {
    fn open(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let text = read(&path);
        Self { path, text }
    }

    /// The README and every page under `docs`.
    fn manual() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir(in_repository("docs")).unwrap();
        let paths = entries.map(|entry| Path::new("docs").join(entry.unwrap().file_name()));
        let pages = paths.filter(|path| path.extension().is_some_and(|it| it == "md"));
        pages.chain(["README.md".into()]).map(Self::open)
    }

    /// The fenced blocks of one language.
    fn blocks(&self, language: &str) -> Vec<&str> {
        let fenced = self.text.split("```").skip(1).step_by(2);
        fenced
            .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
            .collect()
    }

    /// The lines outside the fenced blocks.
    fn prose(&self) -> impl Iterator<Item = &str> {
        self.text.split("```").step_by(2).flat_map(str::lines)
    }

    /// The targets of its links and images, apart from those on other sites.
    fn links(&self) -> impl Iterator<Item = &str> {
        let outside_code = self.prose().flat_map(|line| line.split('`').step_by(2));
        let tails = outside_code.flat_map(|text| text.split("](").skip(1));
        let targets = tails.filter_map(|tail| Some(tail.split_once(')')?.0));
        targets.filter(|target| !target.contains("://"))
    }

    /// Whether GitHub gives one of its headings this anchor.
    fn has_anchor(&self, anchor: &str) -> bool {
        let headings = self.prose().filter(|line| line.starts_with('#'));
        let mut anchors = headings.map(|heading| {
            let words = heading.trim_start_matches('#').trim().to_lowercase();
            let words = words.replace(' ', "-");
            words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
        });
        anchors.any(|it| it == anchor)
    }

    fn can_follow(&self, link: &str) -> bool {
        let beside = |file| self.path.with_file_name(file);
        match link.split_once('#') {
            None => in_repository(beside(link)).exists(),
            Some(("", anchor)) => self.has_anchor(anchor),
            Some((file, anchor)) => {
                self.can_follow(file) && Self::open(beside(file)).has_anchor(anchor)
            }
        }
    }
}

/// Plays the calls in a block of `page` in a new session. The other lines are its replies.
fn check_exchange(page: &Page, block: &str) {
    let lines = block.trim().lines().map(str::trim);
    let (calls, shown): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with(r#"{"call""#));
    let mut session = Session::new();
    let replies = (1..).zip(calls).filter_map(|(line, call)| {
        match call.parse().and_then(|call| session.play(&call)) {
            Ok(reply) => (!reply.is_empty()).then(|| reply.to_string()),
            Err(error) => Some(error_line(line, &error)),
        }
    });
    let replies: Vec<_> = replies.collect();
    assert_eq!(replies, shown, "in {}:\n{block}", page.path.display());
}

#[test]
fn each_exchange_gets_the_replies_shown() {
    let mut played = 0;
    for page in Page::manual() {
        for block in page.blocks("jsonl") {
            check_exchange(&page, block);
            played += 1;
        }
    }
    assert!(played > 20, "only {played} samples were found");
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let others = [
        "CHANGELOG.md",
        "CONTRIBUTING.md",
        "allocator/core/src/advice/reclaim/proof.md",
    ];
    let mut broken = Vec::new();
    for page in Page::manual().chain(others.map(Page::open)) {
        for link in page.links().filter(|link| !page.can_follow(link)) {
            broken.push(format!("{}: {link}", page.path.display()));
        }
    }
    assert!(broken.is_empty(), "broken links: {broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = Page::open("README.md");
    for page in Page::manual().filter(|page| page.path != readme.path) {
        let is_linked = readme.links().any(|link| Path::new(link) == page.path);
        assert!(is_linked, "the README lacks {}", page.path.display());
    }
}

#[test]
fn each_page_with_rust_samples_is_among_the_doctests() {
    let doctests = read("tests/src/manual.rs");
    for page in Page::manual().filter(|page| !page.blocks("rust").is_empty()) {
        let name = page.path.file_name().unwrap().to_str().unwrap();
        // The tutorial's samples run together, as an example.
        let is_run = name == "tutorial.md" || doctests.contains(name);
        assert!(is_run, "add {name} to tests/src/manual.rs");
    }
}

#[test]
fn the_tutorials_samples_add_up_to_its_example() {
    let page = Page::open("docs/tutorial.md");
    let example = read("allocator/leakcheck/examples/tutorial.rs");
    let (_, below_header) = example.split_once("\n\n").unwrap();
    let (program, _) = below_header.split_once("\n#[test]").unwrap();
    assert_eq!(page.blocks("rust").join("\n"), program);
}

#[test]
fn the_mesos_sample_is_the_text_shown_beside_it() {
    let page = Page::open("docs/resources.md");
    let resources = parse_resources(page.blocks("json")[0]).unwrap();
    assert_eq!(resources.to_string(), page.blocks("text")[0].trim());
}

#[test]
fn the_table_of_forms_prints_as_it_is_written() {
    let page = read("docs/resources.md");
    let table = page.split("| written | is |").nth(1).unwrap();
    let rows = table.lines().skip(2).take_while(|row| row.starts_with('|'));
    let examples: Vec<_> = rows.map(|row| row.split('`').nth(1).unwrap()).collect();
    assert!(examples.len() > 5);
    for example in examples {
        assert_eq!(parse_resources(example).unwrap().to_string(), example);
    }
}
