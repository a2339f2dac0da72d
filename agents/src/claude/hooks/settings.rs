//! Edits the text of a settings file. `None` stands for no file.

use serde_json::json;
use unpark_installer::Problem;
use unpark_installer::json::{Container, Node, WHITESPACE};

use super::entry::{self, Entry, Made, Programs};

const BOM: &str = "\u{feff}";
const HOOKS: &str = "hooks";
const EVENT: &str = "StopFailure";

/// What a blank or missing file starts from.
const EMPTY: &str = "{}\n";

/// unpark's entries, in file order.
pub fn entries(text: Option<&str>) -> Result<Vec<Entry>, Problem> {
    let Some(settings) = Settings::parse(split_bom(text).1)? else { return Ok(Vec::new()) };
    let lists = settings.entry_lists();
    Ok(lists.iter().flat_map(|(_, list)| list.values()).filter_map(|node| Entry::parse(node.source)).collect())
}

pub fn disables_all_hooks(text: Option<&str>) -> Result<bool, Problem> {
    let flag = Settings::parse(split_bom(text).1)?.and_then(|settings| settings.root.get("disableAllHooks"));
    Ok(flag.is_some_and(|(_, value)| value.source == "true"))
}

/// The text with a group that runs `programs`.
pub fn with(text: Option<&str>, programs: &Programs) -> Result<String, Problem> {
    let (bom, body) = split_bom(text);
    let (body, least) = match text {
        None => (EMPTY.to_owned(), Made::File),
        Some(_) if is_blank(body) => ([EMPTY, body].concat(), Made::RootObject),
        Some(_) => (body.to_owned(), Made::Group),
    };
    let group = |made: Made| entry::group(programs, Some(made.max(least)));
    let body = match Settings::parse_root(&body)? {
        Settings { groups: Some((_, groups)), .. } => groups.with(None, &group(Made::Group)),
        Settings { hooks: Some((_, hooks)), .. } => hooks.with(Some(EVENT), &json!([group(Made::EventList)])),
        Settings { root, .. } => root.with(Some(HOOKS), &json!({ EVENT: [group(Made::HooksObject)] })),
    }?;
    Ok([bom, &body].concat())
}

/// The text without unpark's entries, and without whatever was made only to hold them.
pub fn without_ours(text: Option<&str>) -> Result<Option<String>, Problem> {
    let Some(made) = entries(text)?.iter().map(|entry| entry.made.unwrap_or(Made::Group)).max() else {
        return Ok(text.map(str::to_owned));
    };
    let (bom, body) = split_bom(text);
    let mut body = body.to_owned();
    while let Some(shorter) = Settings::parse_root(&body)?.without_first_entry(made) {
        body = shorter;
    }
    Ok(match made {
        Made::File if Settings::parse_root(&body)?.root.len() == 0 => None,
        Made::RootObject => Some([bom, body.strip_prefix(EMPTY).unwrap_or(&body)].concat()),
        _ => Some([bom, &body].concat()),
    })
}

/// The way from the root to the `StopFailure` list, as far as it exists. Each step has its index in the one before.
struct Settings<'a> {
    root: Container<'a>,
    hooks: Option<(usize, Container<'a>)>,
    groups: Option<(usize, Container<'a>)>,
}

impl<'a> Settings<'a> {
    fn parse(body: &'a str) -> Result<Option<Self>, Problem> {
        if is_blank(body) { Ok(None) } else { Self::parse_root(body).map(Some) }
    }

    fn parse_root(body: &'a str) -> Result<Self, Problem> {
        let wrong = |what, expected| Problem::Shape { what, expected };
        let root = Node::root(body)?.object().ok_or(wrong("its top level", "object"))?;
        let hooks = match root.get(HOOKS) {
            Some((index, node)) => Some((index, node.object().ok_or(wrong("\"hooks\"", "object"))?)),
            None => None,
        };
        let groups = match hooks.as_ref().and_then(|(_, hooks)| hooks.get(EVENT)) {
            Some((index, node)) => Some((index, node.array().ok_or(wrong("\"hooks.StopFailure\"", "array"))?)),
            None => None,
        };
        Ok(Self { root, hooks, groups })
    }

    /// Each group's index and entries. A group of another shape is not ours, and is passed over.
    fn entry_lists(&self) -> Vec<(usize, Container<'a>)> {
        let groups = self.groups.iter().flat_map(|(_, groups)| groups.values()).enumerate();
        groups.filter_map(|(index, group)| Some((index, group.object()?.get(HOOKS)?.1.array()?))).collect()
    }

    /// Cuts out the first of our entries, or the largest thing around it that we made and that holds nothing else.
    fn without_first_entry(&self, made: Made) -> Option<String> {
        let ((hooks_index, hooks), (event_index, groups)) = (self.hooks.as_ref()?, self.groups.as_ref()?);
        self.entry_lists().into_iter().find_map(|(group_index, list)| {
            let entry_index = list.values().position(|node| Entry::parse(node.source).is_some())?;
            Some(if list.len() > 1 {
                list.without(entry_index)
            } else if groups.len() > 1 || made < Made::EventList {
                groups.without(group_index)
            } else if hooks.len() > 1 || made < Made::HooksObject {
                hooks.without(*event_index)
            } else {
                self.root.without(*hooks_index)
            })
        })
    }
}

fn split_bom(text: Option<&str>) -> (&str, &str) {
    let text = text.unwrap_or_default();
    text.strip_prefix(BOM).map_or(("", text), |body| (BOM, body))
}

fn is_blank(body: &str) -> bool {
    body.trim_matches(WHITESPACE).is_empty()
}
