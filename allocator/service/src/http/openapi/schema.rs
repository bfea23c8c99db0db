//! A short way to write JSON Schema.

use serde_json::{Map, Value, json};

/// An object, with a row `"key": schema => "description",` for each field. A key that ends in `?`
/// may be left out, and so may a description.
macro_rules! object {
    ($($key:literal: $schema:expr $(=> $about:literal)?),* $(,)?) => {
        $crate::http::openapi::schema::Schema::object(vec![$(
            $crate::http::openapi::schema::Field::new($key, $schema$(.about($about))?)
        ),*])
    };
}
pub(super) use object;

/// Who writes a value. One schema can serve both sides, as `list` gives back the fields of calls.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    /// A client writes it. Unknown keys are refused, and `null` is the same as leaving a field out.
    Client,
    /// The service writes it. A later release may add keys.
    Service,
}

#[derive(Clone)]
pub(super) struct Schema {
    shape: Shape,
    /// Keywords that hold no other schema, such as `minimum`.
    keywords: Map<String, Value>,
}

#[derive(Clone)]
enum Shape {
    Plain,
    List(Box<Schema>),
    Map(Box<Schema>),
    Object(Vec<Field>),
    AnyOf(Vec<Schema>),
    /// Objects that are told apart by the word under one key.
    Tagged(&'static str, Vec<(&'static str, Schema)>),
    Named(String, Box<Schema>),
    /// What a client may write, and what the service writes.
    BySide(Box<[Schema; 2]>),
    /// A call, and its reply.
    Answered(Box<[Schema; 2]>),
}

#[derive(Clone)]
pub(super) struct Field {
    pub(super) key: &'static str,
    pub(super) is_required: bool,
    pub(super) schema: Schema,
}

/// The schemas that have names.
#[derive(Default)]
pub(super) struct Components(Map<String, Value>);

pub(super) fn of_type(name: &str) -> Schema {
    Schema::new(Shape::Plain).with("type", name)
}

pub(super) fn anything() -> Schema {
    Schema::new(Shape::Plain)
}

pub(super) fn exactly(value: impl Into<Value>) -> Schema {
    anything().with("const", value)
}

/// One of the words in `words`.
pub(super) fn word(words: &str) -> Schema {
    of_type("string").with("enum", Vec::from_iter(words.split_whitespace()))
}

pub(super) fn list(item: Schema) -> Schema {
    Schema::new(Shape::List(item.into())).with("type", "array")
}

/// An object whose keys are the user's own names.
pub(super) fn map(value: Schema) -> Schema {
    Schema::new(Shape::Map(value.into())).with("type", "object")
}

pub(super) fn any_of(choices: impl IntoIterator<Item = Schema>) -> Schema {
    Schema::new(Shape::AnyOf(choices.into_iter().collect()))
}

/// One of several objects, each with its own word under `key`.
pub(super) fn tagged(key: &'static str, choices: Vec<(&'static str, Schema)>) -> Schema {
    Schema::new(Shape::Tagged(key, choices))
}

pub(super) fn by_side(client: Schema, service: Schema) -> Schema {
    Schema::new(Shape::BySide([client, service].into()))
}

impl Field {
    pub(super) fn new(key: &'static str, schema: Schema) -> Self {
        Self {
            key: key.trim_end_matches('?'),
            is_required: !key.ends_with('?'),
            schema,
        }
    }
}

impl Schema {
    fn new(shape: Shape) -> Self {
        let keywords = Map::new();
        Self { shape, keywords }
    }

    pub(super) fn object(fields: Vec<Field>) -> Self {
        Self::new(Shape::Object(fields)).with("type", "object")
    }

    pub(super) fn with(mut self, keyword: &str, value: impl Into<Value>) -> Self {
        self.keywords.insert(keyword.to_owned(), value.into());
        self
    }

    pub(super) fn about(self, description: &str) -> Self {
        self.with("description", description)
    }

    pub(super) fn or(self, other: Self) -> Self {
        any_of([self, other])
    }

    pub(super) fn or_null(self) -> Self {
        self.or(of_type("null"))
    }

    /// Puts the schema among the document's components under `name`, and refers to it there.
    pub(super) fn named(self, name: &str) -> Self {
        Self::new(Shape::Named(name.to_owned(), self.into()))
    }

    /// Names a part of a call that `list` also gives back. The two sides' schemas differ, so the
    /// service's gets the prefix `Listed`.
    pub(super) fn named_and_listed(self, name: &str) -> Self {
        let listed = self.clone().named(&format!("Listed{name}"));
        by_side(self.named(name), listed)
    }

    /// The fields of an object.
    pub(super) fn fields(&self) -> &[Field] {
        match &self.shape {
            Shape::Object(fields) => fields,
            _ => panic!("only an object has fields"),
        }
    }

    /// Adds the fields of `other` to this object. Where both have a key, that of `other` wins.
    pub(super) fn and(mut self, other: Self) -> Self {
        let is_kept = |field: &&Field| other.fields().iter().all(|it| it.key != field.key);
        let fields = self.fields().iter().filter(is_kept).chain(other.fields());
        self.shape = Shape::Object(fields.cloned().collect());
        self.keywords.extend(other.keywords);
        self
    }

    /// Says what a call replies with, under `x-reply`.
    pub(super) fn answered_by(self, reply: Self) -> Self {
        Self::new(Shape::Answered([self, reply].into()))
    }

    fn with_tag(self, key: &'static str, tag: &str) -> Self {
        if let Shape::Answered(pair) = self.shape {
            let [call, reply] = *pair;
            return call.with_tag(key, tag).answered_by(reply);
        }
        Self::object(vec![Field::new(key, word(tag))]).and(self)
    }
}

impl Components {
    /// Gives `schema` as JSON, and keeps the named schemas in it.
    pub(super) fn render(&mut self, schema: &Schema, side: Side) -> Value {
        let mut json = match &schema.shape {
            Shape::Plain => json!({}),
            Shape::List(item) => json!({"items": self.render(item, side)}),
            Shape::Map(value) => json!({"additionalProperties": self.render(value, side)}),
            Shape::Object(fields) => self.object(fields, side),
            Shape::AnyOf(choices) => {
                json!({"anyOf": Vec::from_iter(choices.iter().map(|it| self.render(it, side)))})
            }
            Shape::Tagged(key, choices) => self.tagged(key, choices, side),
            Shape::Named(name, schema) => json!({"$ref": self.keep(name, schema, side)}),
            Shape::BySide(pair) => self.render(&pair[side as usize], side),
            Shape::Answered(pair) => {
                let mut call = self.render(&pair[0], side);
                call["x-reply"] = self.render(&pair[1], Side::Service);
                call
            }
        };
        for (keyword, value) in &schema.keywords {
            json[keyword] = value.clone();
        }
        json
    }

    pub(super) fn into_json(self) -> Value {
        self.0.into()
    }

    fn object(&mut self, fields: &[Field], side: Side) -> Value {
        let required = fields.iter().filter(|it| it.is_required).map(|it| it.key);
        let mut object = json!({"properties": {}, "required": Vec::from_iter(required)});
        for field in fields {
            let mut schema = field.schema.clone();
            if side == Side::Client && !field.is_required {
                let about = schema.keywords.remove("description");
                schema = (about.into_iter())
                    .fold(schema.or_null(), |it, about| it.with("description", about));
            }
            object["properties"][field.key] = self.render(&schema, side);
        }
        if side == Side::Client {
            object["additionalProperties"] = false.into();
        }
        object
    }

    /// Each choice is named after its tag and the key, as in `AddAgentCall`.
    fn tagged(&mut self, key: &'static str, choices: &[(&str, Schema)], side: Side) -> Value {
        let mut mapping = Map::new();
        let mut one_of = Vec::new();
        for (tag, schema) in choices {
            let words = tag.split('_').chain([key]);
            let name = String::from_iter(words.map(|it| it[..1].to_uppercase() + &it[1..]));
            let path = self.keep(&name, &schema.clone().with_tag(key, tag), side);
            one_of.push(json!({"$ref": path}));
            mapping.insert((*tag).to_owned(), path.into());
        }
        json!({"oneOf": one_of, "discriminator": {"propertyName": key, "mapping": mapping}})
    }

    fn keep(&mut self, name: &str, schema: &Schema, side: Side) -> String {
        let json = self.render(schema, side);
        let kept = self.0.entry(name).or_insert_with(|| json.clone());
        assert!(*kept == json, "two schemas are named {name}");
        format!("#/components/schemas/{name}")
    }
}
