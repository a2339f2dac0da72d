//! Has each shell ask unpark how a word could go on, so that it knows the sessions and never falls behind a release.

use super::kind::Shell;

const BASH: &str = r#"function _unpark {
    local word
    COMPREPLY=()
    while IFS=$'\t' read -r word _; do
        [ -z "$word" ] || COMPREPLY+=("$word")
    done <<< "$(command unpark complete-word "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2> /dev/null)"
}
complete -o default -F _unpark unpark
"#;

/// `compctl` serves a zsh in which `compinit` has not run.
const ZSH: &str = r#"function _unpark {
    local -a found=(${(f)"$(command unpark complete-word "${(@Q)words[2,CURRENT]}" 2> /dev/null)"})
    found=("${(@)found/$'\t'/:}")
    _describe unpark found || _files
}
function _unpark_compctl {
    local -a words
    local at
    read -cA words; read -cn at
    reply=(${${(f)"$(command unpark complete-word "${(@Q)words[2,at]}" 2> /dev/null)"}%%$'\t'*})
}
if typeset -f compdef > /dev/null; then compdef _unpark unpark; else compctl -K _unpark_compctl + -f unpark; fi
"#;

const FISH: &str = r#"function __unpark_has_words
    set -l before (commandline -opc)
    set -e before[1]
    set -l word (commandline -ct)
    set -g __unpark_words (command --query unpark; and command unpark complete-word $before "$word" 2> /dev/null)
    set -q __unpark_words[1]
end
complete -c unpark -f -k -n __unpark_has_words -a '$__unpark_words'
"#;

pub fn source(shell: Shell) -> &'static str {
    match shell {
        Shell::Bash => BASH,
        Shell::Zsh => ZSH,
        Shell::Fish => FISH,
    }
}

/// The same as a file of its own, which may be sourced or put where the shell looks for completions.
pub fn completion_file(shell: Shell) -> String {
    match shell {
        // zsh runs a file from its `fpath` as the function itself.
        Shell::Zsh => format!("#compdef unpark\n{ZSH}if [ \"$funcstack[1]\" = _unpark ]; then _unpark \"$@\"; fi\n"),
        _ => source(shell).into(),
    }
}
