//! The functions' source, in each shell's language.

use super::kind::Shell;
use crate::common::sh_quoted;

/// A function that the user already has is left in force, since it may carry their flags or their account.
///
/// Each of ours tries the installed path, then an unpark on `PATH`, and then the agent itself.
pub fn source(shell: Shell, unpark: &str, names: &[String]) -> String {
    let function = if shell == Shell::Fish { fish } else { bash_or_zsh };
    names.iter().map(|name| function(unpark, name)).collect()
}

/// After the `function` keyword a name is not expanded as an alias. `env` searches `PATH` afresh, where the shell
/// would trust its memory of a program that has since been removed.
fn bash_or_zsh(unpark: &str, name: &str) -> String {
    let unpark = sh_quoted(unpark);
    format!(
        r#"typeset -f {name} > /dev/null || function {name} {{
    if [ -x {unpark} ]; then
        {unpark} {name} "$@"
    elif command env unpark --version > /dev/null 2>&1; then
        command env unpark {name} "$@"
    else
        command {name} "$@"
    fi
}}
"#
    )
}

fn fish(unpark: &str, name: &str) -> String {
    let unpark = format!("'{}'", unpark.replace('\\', r"\\").replace('\'', r"\'"));
    format!(
        "functions --query {name}; or function {name} --description 'Run {name} under unpark'
    if test -x {unpark}
        {unpark} {name} $argv
    else if command --query unpark
        command unpark {name} $argv
    else
        command {name} $argv
    end
end
"
    )
}

/// Whether `line` plainly defines `name` in a way that never reaches our function.
pub fn is_bypass(shell: Shell, line: &str, name: &str) -> bool {
    let mut words = line.split(|letter: char| letter.is_whitespace() || "='\"".contains(letter));
    let mut next = || words.find(|word| !word.is_empty()).unwrap_or_default();
    let defines = |word: &str| word.strip_prefix(name).is_some_and(|rest| rest.starts_with(['(', '{', ';']));
    match (next(), next(), next()) {
        _ if line.contains("unpark") => false,
        // An alias that only adds flags goes on to call the function. In fish, though, an alias is a function.
        ("alias", alias, program) => alias == name && (program != name || shell == Shell::Fish),
        ("function", function, _) => function == name || defines(function),
        (first, second, _) => defines(first) || first == name && second.starts_with("()"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_definition_that_goes_around_the_function_is_a_bypass() {
        for line in ["alias claude=\"/opt/claude\"", "claude() {", "claude () {", "  function claude {"] {
            assert!(is_bypass(Shell::Zsh, line, "claude"), "{line}");
        }
        let with_flags = "alias claude='claude --model opus'";
        for line in [with_flags, "# alias claude=x", "alias claudes=x", "claude_x() {", "alias claude='unpark claude'"]
        {
            assert!(!is_bypass(Shell::Zsh, line, "claude"), "{line}");
        }
        assert!(is_bypass(Shell::Fish, with_flags, "claude"));
    }
}
