//! Reading a JSON document one level at a time.
//!
//! Derived deserializers would not do. They cannot say which field a bad value is in, they let a
//! map's later key replace an earlier one, and for a tagged enum they first build a tree many times
//! the size of the line. Here a value stays a slice of the line until its type is known.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::flaw::{Flaw, Read, clipped};
use crate::ErrorKind;

/// The most items in any list or object of a call. Some lists have lower limits of their own.
///
/// See [`MAX_LINE_BYTES`](crate::json::MAX_LINE_BYTES) for an example.
pub const MAX_LIST_ITEMS: usize = 1 << 17;

/// A well-formed value that has not been looked into.
#[derive(Clone, Copy)]
pub(super) struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub(super) fn parse(text: &'a str) -> Read<Self> {
        deserialize(text).map(|raw: &RawValue| Self(raw.get()))
    }

    pub(super) fn is_list(self) -> bool {
        self.0.starts_with('[')
    }

    pub(super) fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub(super) fn text(self) -> Read<Cow<'a, str>> {
        self.expect("a string", self.0.starts_with('"'))?;
        // The position that serde would report lies within this value, not the line.
        let text = deserialize(self.0).map_err(|_| Flaw::malformed("holds half a surrogate pair"));
        text.map(|Text(text)| text)
    }

    pub(super) fn flag(self) -> Read<bool> {
        self.0.parse().map_err(|_| self.not("true or false"))
    }

    /// Reads a value that `false` turns off.
    pub(super) fn or_off<T>(self, read: impl FnOnce(Self) -> Read<T>) -> Read<Option<T>> {
        (self.0 != "false").then(|| read(self)).transpose()
    }

    /// A number as it was written, so that no digit is lost.
    pub(super) fn digits(self) -> Read<&'a str> {
        let is_number = self.0.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        self.expect("a number", is_number).map(|()| self.0)
    }

    /// Unwraps a number that is in a string, as Protocol Buffers writes large ones. Any other value
    /// is unchanged.
    pub(super) fn unquoted(self) -> Self {
        let inside = self.0.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
        let number = inside.and_then(|it| Self::parse(it).ok());
        number.filter(|it| it.digits().is_ok()).unwrap_or(self)
    }

    pub(super) fn number(self) -> Read<f64> {
        self.digits()?.parse().map_err(|_| self.not("a number"))
    }

    /// The value that a string stands for.
    pub(super) fn one_of<T: Copy>(self, what: &str, choices: &[(&str, T)]) -> Read<T> {
        let text = self.text()?;
        match choices.iter().find(|(name, _)| *name == text) {
            Some(&(_, value)) => Ok(value),
            None => Err(Flaw::unknown(what, &text, choices.iter().map(|c| c.0))),
        }
    }

    pub(super) fn list<T>(self, read: impl FnMut(Self) -> Read<T>) -> Read<Vec<T>> {
        self.list_up_to(MAX_LIST_ITEMS, read)
    }

    /// Reads a list of at most `limit` items. A longer one is refused before any item is read.
    pub(super) fn list_up_to<T>(
        self,
        limit: usize,
        mut read: impl FnMut(Self) -> Read<T>,
    ) -> Read<Vec<T>> {
        self.expect("a list", self.is_list())?;
        let ArrayItems(items) = deserialize(self.0)?;
        check_count(items.len(), limit.min(MAX_LIST_ITEMS))?;
        let read_at = |(index, item)| read(item).map_err(|flaw| flaw.in_item(index));
        items.into_iter().enumerate().map(read_at).collect()
    }

    pub(super) fn object(self) -> Read<Object<'a>> {
        Object::parse(self.0)
    }

    /// A stored record, which the product has written and nobody types.
    pub(super) fn record<T: Deserialize<'a>>(self) -> Read<T> {
        serde_json::from_str(self.0).map_err(|error| {
            Flaw::malformed(
                error
                    .to_string()
                    .replace(" at line 1 column", " at its column"),
            )
        })
    }

    /// The fields of an object that may have no others.
    pub(super) fn fields<const N: usize>(self, names: [&'static str; N]) -> Read<[Field<'a>; N]> {
        self.object()?.fields(names)
    }

    fn expect(self, what: &str, holds: bool) -> Read<()> {
        if holds { Ok(()) } else { Err(self.not(what)) }
    }

    fn not(self, expected: &str) -> Flaw {
        Flaw::malformed(format!("expected {expected}, found {}", clipped(self.0)))
    }
}

/// An object with no key twice.
pub(super) struct Object<'a> {
    entries: Vec<(Cow<'a, str>, Json<'a>)>,
    taken: Vec<&'static str>,
}

impl<'a> Object<'a> {
    pub(super) fn parse(text: &'a str) -> Read<Self> {
        let whole = Json(text.trim());
        whole.expect("an object", whole.0.starts_with('{'))?;
        let Entries(mut entries) = deserialize(text)?;
        check_count(entries.len(), MAX_LIST_ITEMS)?;
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let key = clipped(&pair[0].0);
            return Err(Flaw::malformed(format!("{key:?} is given twice")));
        }
        let taken = Vec::new();
        Ok(Self { entries, taken })
    }

    /// Takes one field out, ahead of the rest.
    pub(super) fn take(&mut self, name: &'static str) -> Field<'a> {
        self.taken.push(name);
        let position = self.entries.iter().position(|(key, _)| key == name);
        let value = position.map(|position| self.entries.remove(position).1);
        Field { name, value }
    }

    /// The fields that are left, in the order of `names`. Any other is an error.
    pub(super) fn fields<const N: usize>(self, names: [&'static str; N]) -> Read<[Field<'a>; N]> {
        let mut fields = names.map(|name| Field { name, value: None });
        for (key, value) in self.entries {
            match fields.iter_mut().find(|field| field.name == key) {
                Some(field) => field.value = Some(value),
                None => {
                    let known = names.into_iter().chain(self.taken);
                    return Err(Flaw::unknown("field", &key, known));
                }
            }
        }
        Ok(fields)
    }

    /// Visits an object whose keys are the caller's own.
    pub(super) fn for_each(self, mut read: impl FnMut(&str, Json<'a>) -> Read<()>) -> Read<()> {
        self.try_fold((), |(), key, value| read(key, value))
    }

    /// Builds one value from an object whose keys are the caller's own.
    pub(super) fn try_fold<B>(
        self,
        start: B,
        mut read: impl FnMut(B, &str, Json<'a>) -> Read<B>,
    ) -> Read<B> {
        self.entries
            .into_iter()
            .try_fold(start, |built, (key, value)| {
                read(built, &key, value).map_err(|flaw| flaw.in_field(&key))
            })
    }
}

/// A known field, which an object may lack.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    name: &'static str,
    value: Option<Json<'a>>,
}

impl<'a> Field<'a> {
    pub(super) fn name(self) -> &'static str {
        self.name
    }

    /// Whether the key is there at all, even as `null`.
    pub(super) fn is_written(self) -> bool {
        self.value.is_some()
    }

    pub(super) fn is_given(self) -> bool {
        !matches!(self.value, None | Some(Json("null")))
    }

    pub(super) fn required<T>(self, read: impl FnOnce(Json<'a>) -> Read<T>) -> Read<T> {
        match self.value {
            Some(value) => read(value).map_err(|flaw| flaw.in_field(self.name)),
            None => Err(Flaw::malformed(format!("missing field {:?}", self.name))),
        }
    }

    /// `null` is the same as leaving the field out.
    pub(super) fn optional<T>(self, read: impl FnOnce(Json<'a>) -> Read<T>) -> Read<Option<T>> {
        self.is_given().then(|| self.required(read)).transpose()
    }

    /// Hands the field to a builder's method, or leaves the builder's default.
    pub(super) fn apply<B, T>(
        self,
        builder: B,
        read: impl FnOnce(Json<'a>) -> Read<T>,
        method: impl FnOnce(B, T) -> B,
    ) -> Read<B> {
        Ok(match self.optional(read)? {
            Some(value) => method(builder, value),
            None => builder,
        })
    }
}

fn check_count(count: usize, limit: usize) -> Read<()> {
    if count > limit {
        let message = format!("has more than the limit of {limit} items");
        return Err(Flaw::new(ErrorKind::LimitExceeded, message));
    }
    Ok(())
}

fn deserialize<'a, T: Deserialize<'a>>(text: &'a str) -> Read<T> {
    serde_json::from_str(text).map_err(|error| {
        // The caller numbers the lines, and "line 1" would contradict it.
        let why = error.to_string().replace(" at line 1 column", " at column");
        let hint = match error.classify() {
            Category::Eof => "; it is cut short, or goes on in another line",
            _ => "",
        };
        Flaw::malformed(format!("not valid JSON: {why}{hint}"))
    })
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// A list's items, up to the first one past the limit.
struct ArrayItems<'a>(Vec<Json<'a>>);

impl<'a> Deserialize<'a> for ArrayItems<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for ArrayItems<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(item) = list.next_element::<&RawValue>()? {
            self.0.push(Json(item.get()));
            if self.0.len() > MAX_LIST_ITEMS {
                IgnoredAny.visit_seq(list)?;
                break;
            }
        }
        Ok(self)
    }
}

/// An object's entries, up to the first one past the limit.
struct Entries<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Deserialize<'a> for Entries<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = object.next_entry::<_, &RawValue>()? {
            self.0.push((key, Json(value.get())));
            if self.0.len() > MAX_LIST_ITEMS {
                IgnoredAny.visit_map(object)?;
                break;
            }
        }
        Ok(self)
    }
}
