//! Reads an agent's command line just far enough to tell options from prompts and subcommands.

use std::ffi::OsString;
use std::path::Path;

use unpark_policy::{Identifier, Reason};

/// An agent's options, by how many values they take. Each list is separated by spaces.
pub struct Grammar {
    pub program: &'static str,
    pub switches: &'static str,
    pub one_value: &'static str,
    pub optional_value: &'static str,
    pub many_values: &'static str,
}

impl Grammar {
    /// Some agents have short options of several letters, as `-nt`.
    fn has(&self, option: &str) -> bool {
        listed(self.switches, option) || listed(self.one_value, option)
    }
}

pub fn listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

#[derive(Debug, PartialEq, Eq)]
pub struct Flag {
    pub name: String,
    pub value: Option<String>,
    /// As it was written, with its values.
    pub words: Vec<OsString>,
    /// It is not in the grammar, and the word after it may be its value or the prompt.
    pub doubtful: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct CommandLine {
    /// The program, and under a wrapper everything up to the agent's own name.
    pub launcher: Vec<OsString>,
    /// Whether `launcher` ends in the agent's name. If not, a positional word may be the wrapper's.
    pub names_agent: bool,
    pub flags: Vec<Flag>,
    pub positional: Vec<OsString>,
    /// Where in the command a further option can go.
    pub options_end: usize,
}

impl CommandLine {
    pub fn read(command: &[OsString], grammar: &Grammar) -> Self {
        let agent = command.iter().map(Path::new).position(|path| {
            // A prompt may end in a path, as in "look at src/claude".
            let is_sentence = path.is_relative() && path.as_os_str().as_encoded_bytes().contains(&b' ');
            path.file_name().is_some_and(|name| name == grammar.program) && !is_sentence
        });
        let (launcher, arguments) = command.split_at((agent.unwrap_or(0) + 1).min(command.len()));
        let mut line = Self {
            launcher: launcher.to_vec(),
            names_agent: agent.is_some(),
            options_end: command.len(),
            ..Self::default()
        };
        let is_value = |word: &&OsString| !word.as_encoded_bytes().starts_with(b"-") || word.len() == 1;
        let mut words = arguments.iter().peekable();
        while let Some(word) = words.next() {
            if word == "--" {
                line.options_end = command.len() - words.len() - 1;
                line.positional.extend(words.cloned());
                break;
            }
            if is_value(&word) {
                line.positional.push(word.clone());
                continue;
            }
            let text = word.to_string_lossy();
            let (name, inline) = match text.split_once('=') {
                Some((name, value)) if text.starts_with("--") => (name, Some(value)),
                _ if text.starts_with("--") || grammar.has(&text) => (&*text, None),
                _ => text
                    .split_at_checked(2)
                    .map_or((&*text, None), |(name, rest)| (name, Some(rest).filter(|rest| !rest.is_empty()))),
            };
            if let Some(rest) = inline.filter(|_| !text.starts_with("--") && listed(grammar.switches, name)) {
                // Short switches run together, as in `-cp`.
                let names = name.chars().skip(1).chain(rest.chars()).map(|letter| format!("-{letter}"));
                line.flags.extend(names.map(|name| Flag {
                    words: vec![name.clone().into()],
                    doubtful: !listed(grammar.switches, &name),
                    name,
                    value: None,
                }));
                continue;
            }
            let mut doubtful = false;
            let values: Vec<&OsString> = match name {
                _ if inline.is_some() || listed(grammar.switches, name) => Vec::new(),
                _ if listed(grammar.one_value, name) => words.next().into_iter().collect(),
                _ if listed(grammar.optional_value, name) => words.next_if(is_value).into_iter().collect(),
                _ if listed(grammar.many_values, name) => std::iter::from_fn(|| words.next_if(is_value)).collect(),
                _ => {
                    doubtful = words.peek().is_some_and(is_value);
                    Vec::new()
                }
            };
            let value =
                inline.map(str::to_owned).or_else(|| values.first().map(|value| value.to_string_lossy().into_owned()));
            line.flags.push(Flag {
                name: name.into(),
                value,
                words: [word].into_iter().chain(values).cloned().collect(),
                doubtful,
            });
        }
        line
    }

    pub fn find(&self, names: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| listed(names, &flag.name))
    }

    pub fn has(&self, names: &str) -> bool {
        self.find(names).is_some()
    }

    /// The launcher and the flags other than `dropped`, if these can be told from the prompt.
    pub fn without(&self, dropped: &str) -> Result<Vec<OsString>, Reason> {
        if let Some(Flag { name, .. }) = self.flags.iter().find(|flag| flag.doubtful) {
            return Err(Reason::AmbiguousFlag(Identifier::new(name)));
        }
        if !self.is_agents_own() {
            return Err("unpark cannot tell its wrapper's arguments from a prompt".into());
        }
        Ok([self.launcher.clone(), self.options_except(dropped).concat()].concat())
    }

    /// Whether the flags are the agent's. A wrapper that is given other words may have flags of its own, as in `sh -c`.
    pub fn is_agents_own(&self) -> bool {
        self.names_agent || self.positional.is_empty()
    }

    /// The value of the last of these flags.
    pub fn value(&self, names: &str) -> Option<&str> {
        self.find(names)?.value.as_deref()
    }

    /// The flags other than `dropped`, each as it was written.
    pub fn options_except(&self, dropped: &str) -> Vec<Vec<OsString>> {
        self.flags.iter().filter(|flag| !listed(dropped, &flag.name)).map(|flag| flag.words.clone()).collect()
    }

    pub fn subcommand_is(&self, names: &str) -> bool {
        self.positional.first().and_then(|word| word.to_str()).is_some_and(|word| listed(names, word))
    }
}

/// `command` with `options` put in at `at`.
pub fn with_options(command: &[OsString], at: usize, options: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut command = command.to_vec();
    command.splice(at..at, options);
    command
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    const GRAMMAR: Grammar = Grammar {
        program: "agent",
        switches: "-c -p --verbose",
        one_value: "-n --model",
        optional_value: "-r --resume",
        many_values: "--tools",
    };

    fn words(line: &str) -> Vec<OsString> {
        shlex::split(line).expect("the quotes match").into_iter().map(OsString::from).collect()
    }

    fn read(line: &str) -> CommandLine {
        CommandLine::read(&words(line), &GRAMMAR)
    }

    #[test]
    fn flags_keep_their_values_and_prompts_are_dropped() {
        for (line, kept) in [
            ("agent", "agent"),
            ("agent 'a prompt' --model opus", "agent --model opus"),
            ("agent --verbose prompt --model=opus prompt", "agent --verbose --model=opus"),
            ("agent --model -dashed -nname prompt", "agent --model -dashed -nname"),
            ("agent prompt --tools a b --verbose", "agent --tools a b --verbose"),
            ("agent --tools=a prompt", "agent --tools=a"),
            ("agent --verbose -- --model prompt", "agent --verbose"),
            ("agent -r id --resume --verbose -", "agent --verbose"),
            ("agent -cp prompt", "agent -p"),
            ("agent --new=value prompt --newer --verbose --newest", "agent --new=value --newer --verbose --newest"),
            ("agent 'look at src/agent' agent", "agent"),
            ("env -i A=b '/my tools/agent' --verbose prompt", "env -i A=b '/my tools/agent' --verbose"),
            ("wrapper --model opus", "wrapper --model opus"),
        ] {
            assert_eq!(read(line).without("-c -r --resume"), Ok(words(kept)), "{line}");
        }
    }

    #[test]
    fn a_word_that_may_be_a_prompt_or_a_value_is_refused() {
        for (line, why) in [
            ("agent --new word", "--new=VALUE"),
            ("agent -pn name", "value of -n"),
            ("wrapper word", "wrapper's arguments"),
            ("wrapper 'look at src/agent'", "wrapper's arguments"),
        ] {
            let outcome = read(line).without("");
            assert!(outcome.as_ref().is_err_and(|error| error.to_string().contains(why)), "{line}: {outcome:?}");
        }
    }

    #[test]
    fn the_last_of_a_repeated_flag_counts_and_a_value_is_no_flag() {
        let line = read("agent --model a --model=b=c -n -p");
        assert_eq!(line.value("--model"), Some("b=c"));
        assert!(!line.has("-p"));
    }

    #[test]
    fn only_the_first_free_word_is_a_subcommand() {
        assert!(read("agent --verbose mcp list").subcommand_is("mcp"));
        assert!(!read("agent --model mcp").subcommand_is("mcp") && !read("agent explain mcp").subcommand_is("mcp"));
    }

    #[test]
    fn further_options_go_before_a_double_dash() {
        for (line, extended) in [("agent prompt", "agent prompt -c"), ("agent -p -- -x", "agent -p -c -- -x")] {
            assert_eq!(with_options(&words(line), read(line).options_end, words("-c")), words(extended));
        }
    }

    #[test]
    fn odd_words_are_kept_as_they_are() {
        let command = ["agent".into(), "--model".into(), OsString::from_vec(vec![0xff]), "-é".into()];
        assert_eq!(CommandLine::read(&command, &GRAMMAR).without(""), Ok(command.to_vec()));
        assert_eq!(CommandLine::read(&[], &GRAMMAR).without(""), Ok(Vec::new()));
    }
}
