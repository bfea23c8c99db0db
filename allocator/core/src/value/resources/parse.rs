//! Reads the text form of resources.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::item::Resource;
use super::normalize::Items;
use super::tags::{Reservation, Source, Tags, is_root_char};
use crate::value::error::{Error, ErrorKind, Result, ensure_at_most};
use crate::value::limits::MAX_RESOURCE_ITEMS;
use crate::value::text::{is_set_item_char, is_word_char};

/// The items of `text`, each checked but not yet added up. No range or set may have more than
/// `most_pieces`.
pub(super) fn parse_items(text: &str, most_pieces: usize) -> Result<Items> {
    let mut parser = Parser {
        text,
        at: 0,
        most_pieces,
    };
    let mut items = Items::new();
    loop {
        while parser.eat(';') {}
        if parser.at == text.len() {
            return Ok(items);
        }
        items.push(parser.item()?);
        ensure_at_most(items.len(), MAX_RESOURCE_ITEMS, "resources in one value")?;
        if !parser.eat(';') && parser.at < text.len() {
            return Err(parser.expected("';' between two resources"));
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    most_pieces: usize,
}

impl<'a> Parser<'a> {
    fn item(&mut self) -> Result<Resource> {
        let start = self.at;
        let name = self.word("a resource name")?;
        let mut tags = Tags::default();
        if self.eat('(') {
            tags.reservations = self.list(')', Self::reservation)?;
            if matches!(&tags.reservations[..], [only] if only.role().is_star() && only.label().is_none())
            {
                tags.reservations.clear();
            }
        }
        if self.eat('[') {
            self.list(']', |parser| parser.tag(&mut tags))?;
        }
        self.require(':')?;

        let mut item = if self.eat('[') {
            Resource::ranges(name, self.list(']', Self::range)?)
        } else if self.eat('{') {
            Resource::set(name, self.list('}', Self::set_item)?)
        } else {
            Resource::scalar(name, self.parsed("an amount")?)
        };
        item.tags = (tags != Tags::default()).then(|| Arc::new(tags));
        item.check_with(self.most_pieces)
            .map_err(|error| error.at(self.text, start))?;
        Ok(item)
    }

    fn reservation(&mut self) -> Result<Reservation> {
        let reservation = Reservation::new(self.parsed("a role")?);
        Ok(if self.eat('=') {
            reservation.with_label(self.word("a label")?)
        } else {
            reservation
        })
    }

    fn tag(&mut self, tags: &mut Tags) -> Result<()> {
        let start = self.at;
        let repeated = match self.take(is_word_char) {
            "revocable" => std::mem::replace(&mut tags.revocable, true),
            "shared" => std::mem::replace(&mut tags.shared, true),
            "volume" => tags.volume.replace(self.tag_value(is_word_char)?).is_some(),
            "mount" => tags
                .source
                .replace(Source::Mount(self.tag_value(is_root_char)?))
                .is_some(),
            "path" => tags
                .source
                .replace(Source::Path(self.tag_value(is_root_char)?))
                .is_some(),
            _ => {
                self.at = start;
                return Err(self.expected("mount=, path=, volume=, shared or revocable"));
            }
        };
        if repeated {
            let error = Error::new(
                ErrorKind::InvalidResources,
                "a tag repeats or contradicts another",
            );
            return Err(error.at(self.text, start));
        }
        Ok(())
    }

    fn tag_value(&mut self, allowed: fn(char) -> bool) -> Result<String> {
        self.require('=')?;
        Ok(self.take(allowed).trim_end().to_owned())
    }

    fn set_item(&mut self) -> Result<&'a str> {
        match self.take(is_set_item_char) {
            "" => Err(self.expected("a set item")),
            item => Ok(item),
        }
    }

    fn range(&mut self) -> Result<RangeInclusive<u64>> {
        let first = self.number()?;
        Ok(first..=if self.eat('-') { self.number()? } else { first })
    }

    fn number(&mut self) -> Result<u64> {
        let start = self.at;
        self.take(|c| c.is_ascii_digit()).parse().map_err(|_| {
            self.at = start;
            self.expected("a whole number below 2^64")
        })
    }

    /// Elements split by commas or line breaks, up to `close`.
    fn list<T>(
        &mut self,
        close: char,
        mut element: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        while !self.eat(close) {
            elements.push(element(self)?);
            ensure_at_most(elements.len(), self.most_pieces, "items in one list")?;
            if !self.eat(',') && !self.starts_line() && !self.text[self.at..].starts_with(close) {
                return Err(self.expected(&format!("',' or '{close}'")));
            }
        }
        Ok(elements)
    }

    fn starts_line(&self) -> bool {
        let before = &self.text[..self.at];
        before[before.trim_end().len()..].contains('\n')
    }

    fn parsed<T: std::str::FromStr<Err = Error>>(&mut self, what: &str) -> Result<T> {
        let start = self.at;
        self.word(what)?
            .parse()
            .map_err(|error: Error| error.at(self.text, start))
    }

    fn word(&mut self, what: &str) -> Result<&'a str> {
        match self.take(is_word_char) {
            "" => Err(self.expected(what)),
            word => Ok(word),
        }
    }

    fn require(&mut self, c: char) -> Result<()> {
        if self.eat(c) {
            Ok(())
        } else {
            Err(self.expected(&format!("'{c}'")))
        }
    }

    /// Steps over spaces, and over `c` and the spaces after it if it is next.
    fn eat(&mut self, c: char) -> bool {
        self.take(char::is_whitespace);
        let found = self.text[self.at..].starts_with(c);
        if found {
            self.at += c.len_utf8();
            self.take(char::is_whitespace);
        }
        found
    }

    fn take(&mut self, allowed: impl Fn(char) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let len = rest.find(|c| !allowed(c)).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    fn expected(&self, what: &str) -> Error {
        Error::new(ErrorKind::InvalidResources, format!("expected {what}")).at(self.text, self.at)
    }
}

#[cfg(test)]
mod tests {
    use crate::value::Resources;

    #[test]
    fn loose_text_prints_canonically() {
        let cases = [
            (
                " mem : 1.50 ;; cpus(*):1; cpus:2; gpus:0;",
                "cpus:3;mem:1.5",
            ),
            (
                "ports:[90-99, 80, 85-89]; ports:[81]",
                "ports:[80-81,85-99]",
            ),
            (
                "ports:[1-2\n7\r\n 9]; pci:{0:3b.0\n0:5e.0}",
                "pci:{0:3b.0,0:5e.0};ports:[1-2,7-7,9-9]",
            ),
            (
                "disk(a)[volume=v]:1;disk(b)[volume=v]:1",
                "disk(a)[volume=v]:1;disk(b)[volume=v]:1",
            ),
            ("nics:{b, a}; nics:{a}; none:{}", "nics:{a,b}"),
            (
                "cpus:1;cpus(eng, eng/web = db):2",
                "cpus(eng,eng/web=db):2;cpus:1",
            ),
            (
                "disk(a)[shared,volume=v,mount=C:/x y]:5",
                "disk(a)[mount=C:/x y,volume=v,shared]:5",
            ),
        ];
        for (text, printed) in cases {
            assert_eq!(text.parse::<Resources>().unwrap().to_string(), printed);
        }
    }

    #[test]
    fn an_error_points_at_its_place() {
        let cases = [
            ("cpus:2 mem:4", 7),
            ("cpus", 4),
            ("cpus:1;mem:-4", 11),
            ("ports:[1-2", 10),
            ("ports:[1 2]", 9),
            ("cpus:1;ports:[9-1]", 7),
            ("cpus(a//b):1", 5),
            ("cpus(a,b):1", 0),
            ("cpus(a)[revocable]:1", 0),
            ("disk[fast]:1", 5),
            ("disk[mount=a,path=b]:1", 13),
            ("disk[volume=v]:1", 0),
        ];
        for (text, offset) in cases {
            assert_eq!(
                text.parse::<Resources>().unwrap_err().offset(),
                Some(offset),
                "{text}"
            );
        }
    }

    #[test]
    fn items_that_clash_are_refused() {
        for text in [
            "a:1;a(r):[1-2]",
            "disk[mount=m]:1;disk(r)[mount=m]:1",
            "disk(a)[volume=v]:1;disk(a=db)[volume=v]:1",
            "a:1e15;a:1",
        ] {
            assert!(text.parse::<Resources>().is_err(), "{text}");
        }
    }
}
