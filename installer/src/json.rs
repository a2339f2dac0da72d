//! Adds an item to a JSON text, or takes one out, and touches no other byte.
//!
//! [`Container::without`] is the exact inverse of [`Container::with`].

use std::fmt;
use std::ops::Range;

use serde::Serialize;
use serde::de::{Deserializer as _, MapAccess, SeqAccess, Visitor};
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Serializer, Value};

pub const WHITESPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// A value, and the whole text that it is a slice of.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    text: &'a str,
    pub source: &'a str,
}

/// An object or an array.
pub struct Container<'a> {
    node: Node<'a>,
    items: Vec<Item<'a>>,
}

struct Item<'a> {
    key: Option<&'a RawValue>,
    value: &'a RawValue,
}

impl<'a> Node<'a> {
    pub fn root(text: &'a str) -> serde_json::Result<Self> {
        Ok(Self { text, source: serde_json::from_str::<&RawValue>(text)?.get() })
    }

    pub fn object(self) -> Option<Container<'a>> {
        let items = Deserializer::from_str(self.source).deserialize_map(Items).ok()?;
        Some(Container { node: self, items })
    }

    pub fn array(self) -> Option<Container<'a>> {
        let items = Deserializer::from_str(self.source).deserialize_seq(Items).ok()?;
        Some(Container { node: self, items })
    }
}

impl<'a> Container<'a> {
    #[expect(clippy::len_without_is_empty, reason = "nothing asks")]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn values(&self) -> impl Iterator<Item = Node<'a>> {
        self.items.iter().map(|item| Node { source: item.value.get(), ..self.node })
    }

    /// The index and value of a member. Of two with one name the last counts, as in JavaScript.
    pub fn get(&self, name: &str) -> Option<(usize, Node<'a>)> {
        let is_name = |key: &RawValue| serde_json::from_str::<String>(key.get()).is_ok_and(|key| key == name);
        let index = self.items.iter().rposition(|item| item.key.is_some_and(is_name))?;
        Some((index, self.values().nth(index)?))
    }

    /// The whole text with one more item at the end of this container, laid out like its neighbours.
    pub fn with(&self, key: Option<&str>, value: &Value) -> serde_json::Result<String> {
        let text = self.node.text;
        let step = indent_step(text);
        let (at, comma, gap, closing) = match self.len().checked_sub(1) {
            Some(last) => (self.span(last).end, ",", self.gap_before(last).to_owned(), String::new()),
            None if self.is_in_one_line_text() => (self.inside().start, "", String::new(), String::new()),
            None => (self.inside().start, "", self.closing_gap() + step, self.closing_gap()),
        };

        // Of a gap with blank lines, only the last line break and its indent are repeated inside the item.
        let (colon, value) = match gap.rsplit_once('\n') {
            Some((_, indent)) => (": ", pretty(value, step)?.replace('\n', &format!("{}{indent}", newline(text)))),
            None => (":", value.to_string()),
        };
        let key = key.map(|key| format!("{}{colon}", Value::from(key))).unwrap_or_default();
        Ok([&text[..at], comma, &gap, &key, &value, &closing, &text[at..]].concat())
    }

    /// The whole text without the item at `index`.
    pub fn without(&self, index: usize) -> String {
        let text = self.node.text;
        let item = self.span(index);
        let cut = if index > 0 {
            self.span(index - 1).end..item.end
        } else if self.len() > 1 {
            item.start..self.span(1).start
        } else {
            let closing = self.closing_gap();
            let has_closing = self.gap_before(0).contains('\n') && text[item.end..].starts_with(&closing);
            self.inside().start..item.end + if has_closing { closing.len() } else { 0 }
        };
        [&text[..cut.start], &text[cut.end..]].concat()
    }

    fn span(&self, index: usize) -> Range<usize> {
        let Item { key, value } = self.items[index];
        self.offset(key.unwrap_or(value).get())..self.offset(value.get()) + value.get().len()
    }

    /// What lies between the brackets.
    fn inside(&self) -> Range<usize> {
        let start = self.offset(self.node.source);
        start + 1..start + self.node.source.len() - 1
    }

    fn offset(&self, slice: &str) -> usize {
        slice.as_ptr().addr() - self.node.text.as_ptr().addr()
    }

    fn gap_before(&self, index: usize) -> &str {
        let before = &self.node.text[..self.span(index).start];
        &before[before.trim_end_matches(WHITESPACE).len()..]
    }

    /// What puts the closing bracket on a line of its own, under the start of the line that opens it.
    fn closing_gap(&self) -> String {
        let line = self.node.text[..self.inside().start].rsplit('\n').next().unwrap_or_default();
        [newline(self.node.text), indent_of(line)].concat()
    }

    /// A bare `{}` has no layout yet, so it does not count.
    fn is_in_one_line_text(&self) -> bool {
        let text = self.node.text.trim_matches(WHITESPACE);
        !text.contains('\n') && text != self.node.source
    }
}

/// The line ending of `text`. An item added before the first line break repeats it, so it does not change.
fn newline(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn indent_step(text: &str) -> &str {
    text.lines().filter(|line| line.contains('"')).map(indent_of).find(|indent| !indent.is_empty()).unwrap_or("  ")
}

fn pretty(value: &Value, step: &str) -> serde_json::Result<String> {
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(step.as_bytes())))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Collects items as slices of the text, in order and with any duplicate keys.
struct Items;

impl<'a> Visitor<'a> for Items {
    type Value = Vec<Item<'a>>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let members = std::iter::from_fn(|| map.next_entry().transpose());
        members.map(|member| member.map(|(key, value)| Item { key: Some(key), value })).collect()
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        let values = std::iter::from_fn(|| seq.next_element().transpose());
        values.map(|value| value.map(|value| Item { key: None, value })).collect()
    }
}
