//! The document against the reader of calls, both ways.
//!
//! The test walks the schema of each call. At every place it gives the reader what the document
//! allows there, which must be taken, and what it does not, which must be refused. To find a field
//! or word that only the reader knows, it tries all the words of the reader's source.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use offerwheel::json::Call;
use serde_json::{Value, json};

use super::document::{check, component, entries, items, resolved, words};
use super::source;

static WORDS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let mut words = source::find(r#""(\w+)""#, "allocator/core/src");
    // The names of settings are not in quotes.
    words.extend(source::find(r"(\w+): ", "allocator/core/src/json/read"));
    words
});

/// The service refuses these, though the reader takes them in recordings.
const ONLY_IN_RECORDINGS: [&str; 2] = ["at", "outcome"];

#[test]
fn the_document_and_the_reader_have_the_same_calls() {
    let is_known = |word: &&str| {
        let read = json!({"call": word}).to_string().parse::<Call>();
        !read.is_err_and(|error| error.to_string().starts_with("unknown call"))
    };
    let known = BTreeSet::from_iter(WORDS.iter().map(String::as_str).filter(is_known));
    let documented = entries(&component("Call")["discriminator"]["mapping"]).map(|it| it.0);
    assert_eq!(BTreeSet::from_iter(documented), known);
}

#[test]
fn the_document_and_the_reader_have_the_same_fields_and_words() {
    let mut walk = Walk::default();
    for call in items(&component("Call")["oneOf"]) {
        walk.visit(call, &Place::whole_call());
    }
    assert!(walk.faults.is_empty(), "{:#?}", walk.faults);
    assert!(walk.has_seen_mesos);
}

/// A place in a call. Some fields need or exclude others, so it has several calls around it.
struct Place {
    pointer: String,
    calls: Vec<Value>,
}

impl Place {
    fn whole_call() -> Self {
        Self {
            pointer: String::new(),
            calls: vec![Value::Null],
        }
    }

    /// The place under `step`, when one of `parents` is here.
    fn below(&self, parents: &[Value], step: &str) -> Self {
        Self {
            pointer: format!("{}/{step}", self.pointer),
            calls: parents.iter().flat_map(|it| self.filled(it)).collect(),
        }
    }

    fn filled(&self, value: &Value) -> impl Iterator<Item = Value> {
        self.calls.iter().cloned().map(|mut call| {
            *call.pointer_mut(&self.pointer).unwrap() = value.clone();
            call
        })
    }

    fn read(&self, value: &Value) -> impl Iterator<Item = offerwheel::Result<Call>> {
        self.filled(value).map(|call| call.to_string().parse())
    }

    fn takes(&self, value: &Value) -> bool {
        self.read(value).any(|read| read.is_ok())
    }

    fn knows_field(&self, objects: &[Value], key: &str) -> bool {
        let unknown = format!("unknown field {key:?}");
        let objects = with_key(objects, key);
        let mut results = objects.iter().flat_map(|it| self.read(it));
        !results.any(|read| read.is_err_and(|error| error.to_string().contains(&unknown)))
    }
}

#[derive(Default)]
struct Walk {
    faults: Vec<String>,
    has_seen_mesos: bool,
}

impl Walk {
    fn visit(&mut self, schema: &'static Value, place: &Place) {
        #[rustfmt::skip]
        let strangers = json!([null, true, false, -1, 0, 0.5, 1, 1e12, "", "eng", [], [1], ["eng"], {}, {"eng": 1}, {"eng": "eng"}]);
        for value in items(&strangers).filter(|it| check(schema, it).is_err()) {
            if place.takes(value) {
                self.fault(place, format!("only the reader takes {value}"));
            }
        }
        self.visit_choices(schema, place);
    }

    fn visit_choices(&mut self, schema: &'static Value, place: &Place) {
        let schema = resolved(schema);
        if let Some(choices) = schema.get("anyOf") {
            return items(choices).for_each(|choice| self.visit_choices(choice, place));
        }
        // One function reads it wherever it stands, and it is large.
        if schema == component("MesosResource") {
            if place.calls[0]["call"] != "add_agent" || place.pointer != "/resources/0" {
                return;
            }
            self.has_seen_mesos = true;
        }
        let samples = samples(schema, &place.pointer);
        if !samples.iter().any(|it| place.takes(it)) {
            return self.fault(place, format!("the reader refuses {}", samples[0]));
        }
        if schema.get("properties").is_some() {
            self.visit_object(schema, place, &samples);
        } else if let Some(item) = schema.get("items") {
            self.visit(item, &place.below(&[json!([null])], "0"));
        } else if let Some(value) = schema.get("additionalProperties") {
            self.visit(value, &place.below(&[json!({"eng": null})], "eng"));
        } else if let Some(documented) = schema.get("enum").map(words) {
            for word in WORDS.union(&documented) {
                if place.takes(&json!(word)) != documented.contains(word) {
                    self.fault(place, format!("only one of them has the word {word}"));
                }
            }
        }
    }

    fn visit_object(&mut self, schema: &'static Value, place: &Place, samples: &[Value]) {
        let is_call = place.pointer.is_empty();
        for word in WORDS.iter() {
            let is_exempt = is_call && ONLY_IN_RECORDINGS.contains(&word.as_str());
            let is_documented = schema["properties"].get(word).is_some();
            if !is_exempt && !is_documented && place.knows_field(samples, word) {
                self.fault(place, format!("only the reader has the field {word}"));
            }
        }
        for key in words(&schema["required"]) {
            let mut without = samples[0].clone();
            without.as_object_mut().unwrap().remove(&key);
            if place.takes(&without) {
                self.fault(place, format!("the reader does without {key}"));
            }
        }
        for (key, field) in entries(&schema["properties"]) {
            if !(is_call && key == "call") {
                self.visit(field, &place.below(&with_key(samples, key), key));
            }
        }
    }

    fn fault(&mut self, place: &Place, what: String) {
        let call = &place.calls[0]["call"];
        self.faults
            .push(format!("{call} at {:?}: {what}", place.pointer));
    }
}

fn with_key(objects: &[Value], key: &str) -> Vec<Value> {
    let mut objects = objects.to_vec();
    objects.iter_mut().for_each(|it| it[key] = Value::Null);
    objects
}

/// The schema's examples, and then the least that it allows.
fn samples(schema: &'static Value, pointer: &str) -> Vec<Value> {
    let schema = resolved(schema);
    let first = |schema| samples(schema, "").remove(0);
    let least = match schema["type"].as_str() {
        _ if schema.get("anyOf").is_some() => first(&schema["anyOf"][0]),
        _ if schema.get("enum").is_some() => schema["enum"][0].clone(),
        _ if schema.get("const").is_some() => schema["const"].clone(),
        Some("object") => (words(&schema["required"]).into_iter())
            .map(|key| (key.clone(), first(&schema["properties"][key])))
            .collect(),
        Some("array") => json!([first(&schema["items"])]),
        Some("string") if pointer == "/after" => json!("agents.0.0.0.0"),
        Some("string") => json!("eng"),
        Some("boolean") => json!(true),
        Some("null") => Value::Null,
        _ => json!(1),
    };
    let examples = items(&schema["examples"]).inspect(|it| assert!(check(schema, it).is_ok()));
    examples.cloned().chain([least]).collect()
}
