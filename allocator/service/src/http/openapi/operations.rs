//! One method on one path, as the document describes it.

use serde_json::{Value, json};

use super::refusals::{self, HEAD_TOO_LARGE};
use super::schema::{Components, Schema, Side, object};
use super::values::text;

pub(super) const JSON: &str = "application/json";

pub(super) struct Operation {
    pub(super) method: &'static str,
    pub(super) path: &'static str,
    id: &'static str,
    about: &'static str,
    is_public: bool,
    /// Each item is a place, such as `query`, and an object whose fields are the parameters there.
    parameters: Vec<(&'static str, Schema)>,
    body: Option<(&'static str, Schema)>,
    answers: Vec<(u16, &'static str, Schema)>,
    answer_headers: Schema,
    refusals: Vec<u16>,
}

impl Operation {
    /// `route` is a method and a path, such as `get /health`.
    pub(super) fn new(route: &'static str, id: &'static str, about: &'static str) -> Self {
        let (method, path) = route.split_once(' ').expect("a route has both");
        Self {
            method,
            path,
            id,
            about,
            is_public: false,
            parameters: Vec::new(),
            body: None,
            answers: Vec::new(),
            answer_headers: object! { "Offerwheel-Run?": text() => "It changes when the service loses its state." },
            refusals: vec![403, 405, 426, HEAD_TOO_LARGE, 503],
        }
    }

    /// Marks the route as one that needs no token, and ignores `Offerwheel-Run`.
    pub(super) fn public(mut self) -> Self {
        self.is_public = true;
        self
    }

    /// Adds parameters. `place` is `path`, `query` or `header`.
    pub(super) fn parameters(mut self, place: &'static str, fields: Schema) -> Self {
        self.parameters.push((place, fields));
        self
    }

    pub(super) fn takes(mut self, media_type: &'static str, body: Schema) -> Self {
        self.body = Some((media_type, body));
        self
    }

    pub(super) fn gives(mut self, media_type: &'static str, body: Schema) -> Self {
        self.answers.push((200, media_type, body));
        self
    }

    pub(super) fn gives_headers(mut self, headers: Schema) -> Self {
        self.answer_headers = self.answer_headers.and(headers);
        self
    }

    /// Adds statuses with which this route refuses, beyond those that every route has.
    pub(super) fn refuses(mut self, statuses: &[u16]) -> Self {
        self.refusals.extend(statuses);
        self
    }

    /// Adds a refusal whose body has the fields of `more` beside its error.
    pub(super) fn refuses_with(mut self, status: u16, more: Schema) -> Self {
        let body = refusals::refusal(status).and(more);
        self.answers.push((status, JSON, body));
        self
    }

    pub(super) fn to_json(&self, schemas: &mut Components) -> Value {
        let mut operation = json!({
            "operationId": self.id,
            "description": self.about,
            "parameters": self.parameters_to_json(schemas),
            "responses": self.responses_to_json(schemas),
        });
        if let Some((media_type, body)) = &self.body {
            let content = json!({*media_type: {"schema": schemas.render(body, Side::Client)}});
            operation["requestBody"] = json!({"required": true, "content": content});
        }
        if self.is_public {
            operation["security"] = json!([]);
        }
        operation
    }

    fn parameters_to_json(&self, schemas: &mut Components) -> Value {
        let run = object! { "Offerwheel-Run?": text() => "That of an earlier response. After a restart that lost the state, the request is refused." };
        let run = (!self.is_public).then_some(("header", run));
        let mut parameters = Vec::new();
        for (place, fields) in self.parameters.iter().chain(&run) {
            for field in fields.fields() {
                let mut parameter = parameter(&field.schema, Side::Client, schemas);
                parameter["name"] = field.key.into();
                parameter["in"] = (*place).into();
                parameter["required"] = field.is_required.into();
                parameters.push(parameter);
            }
        }
        parameters.into()
    }

    fn responses_to_json(&self, schemas: &mut Components) -> Value {
        let mut responses = json!({});
        let guarded: &[u16] = if self.is_public { &[] } else { &[401, 412] };
        for &status in self.refusals.iter().chain(guarded) {
            responses[status.to_string()] = refusals::reference(status);
        }
        for (status, media_type, body) in &self.answers {
            let about = if *status == 200 { "Done." } else { "Refused." };
            let content = json!({*media_type: {"schema": schemas.render(body, Side::Service)}});
            responses[status.to_string()] = json!({"description": about, "content": content});
        }
        for header in self.answer_headers.fields() {
            let mut described = parameter(&header.schema, Side::Service, schemas);
            described["required"] = header.is_required.into();
            responses["200"]["headers"][header.key] = described;
        }
        responses
    }
}

/// Tools look for a parameter's description beside its schema, not in it.
fn parameter(schema: &Schema, side: Side, schemas: &mut Components) -> Value {
    let mut schema = schemas.render(schema, side);
    let about = (schema.as_object_mut()).and_then(|it| it.remove_entry("description"));
    Value::from_iter(about.into_iter().chain([("schema".to_owned(), schema)]))
}
