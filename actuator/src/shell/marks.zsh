# Makes zsh mark its prompts and commands with OSC 133. It stands in for .zshenv, and hands back to the user's files.
__unpark_id=$UNPARK_MARK_ID
if [[ -n $UNPARK_START_FILES ]]; then ZDOTDIR=$UNPARK_START_FILES; else unset ZDOTDIR; fi
unset UNPARK_MARK_ID UNPARK_START_FILES
[[ -r ${ZDOTDIR:-$HOME}/.zshenv ]] && source ${ZDOTDIR:-$HOME}/.zshenv

__unpark_mark() { builtin printf '\e]133;%s;unpark=%s\a' "$1" "$__unpark_id" >/dev/tty }
__unpark_start() { __unpark_mark C }
__unpark_ready() { if [[ $CONTEXT == start ]]; then __unpark_mark B; elif [[ $CONTEXT == cont ]]; then __unpark_mark 'P;more'; fi }

__unpark_end() {
    __unpark_mark "D;$?"
    eval ${__unpark_undo-}
    __unpark_undo=
    # zsh draws this sign after a command's output, before any hook runs.
    [[ ${PROMPT_EOL_MARK-} == *unpark=* ]] ||
        PROMPT_EOL_MARK=$'%{\e]133;P;output-ends;unpark='$__unpark_id$'\a%}'${PROMPT_EOL_MARK-%B%S%#%s%b}
    __unpark_mark A
}

__unpark_set_aside() {
    __unpark_draft+=$BUFFER
    BUFFER=
    __unpark_mark "P;clear${__unpark_draft:+ed}"
}

# It is too late for NO_BANG_HIST by now, so history gets characters that no call's text can hold.
__unpark_as_script() {
    [[ -n ${__unpark_undo-} ]] && return
    __unpark_undo="histchars=${(qq)histchars}"
    [[ -o interactive_comments ]] || __unpark_undo+='; unsetopt interactive_comments'
    histchars=$'\1\2#'
    setopt interactive_comments
}

__unpark_put_back() {
    BUFFER=${__unpark_draft-}$BUFFER
    CURSOR=${#BUFFER}
    __unpark_draft=
}

# Waits for the first prompt, by when .zshrc has set its own keys and hooks.
__unpark_set_up() {
    precmd_functions=(__unpark_end ${precmd_functions:#__unpark_set_up})
    preexec_functions+=(__unpark_start)
    autoload -Uz add-zle-hook-widget
    zmodload zsh/zle
    add-zle-hook-widget line-init __unpark_ready
    zle -N __unpark_set_aside
    zle -N __unpark_as_script
    zle -N __unpark_put_back
    local map
    for map in emacs viins vicmd; do
        bindkey -M $map '\e[20;8~' __unpark_set_aside '\e[21;8~' accept-line '\e[23;8~' __unpark_put_back
        bindkey -M $map '\e[24;8~' __unpark_as_script
    done
    __unpark_end
}
precmd_functions+=(__unpark_set_up)
