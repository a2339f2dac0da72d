//! The shape of the source. Cargo keeps crates out of circles; this does so for the modules of each.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex_lite::Regex;

/// A module's path within its crate, and its source with no comments and no tests.
type Modules = BTreeMap<Vec<String>, String>;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn crates() -> BTreeMap<String, Modules> {
    let manifest: toml::Table = fs::read_to_string(Path::new(ROOT).join("Cargo.toml")).unwrap().parse().unwrap();
    let members = manifest["workspace"]["default-members"].as_array().unwrap().iter();
    members.map(|member| member.as_str().unwrap()).map(|name| (name.to_owned(), modules_of(name))).collect()
}

fn modules_of(member: &str) -> Modules {
    let folder = Path::new(ROOT).join(member).join("src");
    let files = walkdir::WalkDir::new(&folder).into_iter().map(|entry| entry.unwrap().into_path());
    let sources = files.filter(|path| path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs"));
    let module = |path: &Path| {
        let path = path.strip_prefix(&folder).unwrap().with_extension("");
        let parts = path.iter().map(|part| part.to_string_lossy().into_owned());
        parts.filter(|part| !["lib", "main", "mod"].contains(&part.as_str())).collect()
    };
    sources.map(|path| (module(&path), code_of(&fs::read_to_string(path).unwrap()))).collect()
}

fn code_of(source: &str) -> String {
    let without_tests = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    without_tests
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .map(|line| line.to_owned() + "\n")
        .collect()
}

/// Every path in the code, with `a::{b, c}` as `a::b` and `a::c`.
fn paths(code: &str) -> Vec<Vec<String>> {
    let (group, path) = (Regex::new(r"([\w:]+::)\{([^{}]*)\}").unwrap(), Regex::new(r"\w+(::\w+)+").unwrap());
    let mut code = code.to_owned();
    while let Some(found) = group.captures(&code) {
        let items: Vec<_> = found[2].split(',').map(|item| format!("{}{}", &found[1], item.trim())).collect();
        code.replace_range(found.get(0).unwrap().range(), &items.join(","));
    }
    path.find_iter(&code).map(|path| path.as_str().split("::").map(str::to_owned).collect()).collect()
}

/// The other modules that `module` names. Passing a name on with `pub use` counts too.
fn imports<'a>(modules: &'a Modules, module: &[String]) -> BTreeSet<&'a Vec<String>> {
    let resolve = |path: Vec<String>| {
        let mut at = module.to_vec();
        for part in path {
            match part.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                _ if modules.contains_key(&[&at[..], std::slice::from_ref(&part)].concat()) => at.push(part),
                _ => break,
            }
        }
        modules.get_key_value(&at).map(|(path, _)| path).filter(|path| *path != module)
    };
    paths(&modules[module]).into_iter().filter_map(resolve).collect()
}

/// The modules that are in a circle, or lead from one circle to another.
fn in_circles(modules: &Modules) -> Vec<String> {
    let mut graph: BTreeMap<_, _> = modules.keys().map(|module| (module, imports(modules, module))).collect();
    while let Some(&end) = graph.keys().find(|module| {
        !graph[*module].iter().any(|used| graph.contains_key(used))
            || !graph.values().any(|used| used.contains(*module))
    }) {
        graph.remove(end);
    }
    graph.keys().map(|module| module.join("::")).collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let circles = crates().into_iter().map(|(name, modules)| (name, in_circles(&modules)));
    assert_eq!(circles.filter(|(_, circle)| !circle.is_empty()).collect::<Vec<_>>(), []);
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let module = |path: &str, code: &str| (path.split_terminator("::").map(str::to_owned).collect(), code.to_owned());
    for (back, circle) in [
        ("use crate::{other::Thing, a::{self, Item}};", vec!["a", "a::b"]),
        ("fn f() { super::helper() }", vec!["a", "a::b"]),
        ("use crate::Item;", vec!["", "a", "a::b"]),
        ("use std::fs;", vec![]),
    ] {
        let modules = [
            module("", "pub use a::Item;"),
            module("a", "fn g() { b::f() }"),
            module("a::b", back),
            module("other", ""),
        ];
        assert_eq!(in_circles(&modules.into()), circle, "{back}");
    }
}

/// The command line offers each agent by name, and the drill rehearses with each.
#[test]
fn nothing_outside_its_folder_names_an_agent() {
    for (name, modules) in crates().into_iter().filter(|(name, _)| ![".", "drill"].contains(&name.as_str())) {
        for (module, code) in modules {
            for agent in unpark_agents::AGENTS.iter().map(|agent| &*agent.name) {
                let is_its_own =
                    name == "agents" && module.first().is_none_or(|first| first == agent || first == "table");
                // A short name may be a part of any word.
                let edge = if agent.len() < 4 { "[^a-z]" } else { "" };
                let is_named = Regex::new(&format!("{edge}{agent}{edge}")).unwrap().is_match(&code.to_lowercase());
                assert!(is_its_own || !is_named, "{name}: {module:?} names {agent}");
            }
        }
    }
}

#[test]
fn the_policy_has_no_io_and_no_clock() {
    let impure = Regex::new(r"::now\b|\b(fs|env|net|thread)::|\bCommand::new|\bprintln!").unwrap();
    for (module, code) in modules_of("policy") {
        assert_eq!(impure.find(&code).map(|found| found.as_str()), None, "{module:?}");
    }
}
