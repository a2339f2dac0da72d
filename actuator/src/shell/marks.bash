# Makes bash mark its prompts and commands with OSC 133, after the user's own start-up files.
__unpark_id=$UNPARK_MARK_ID __unpark_files=$UNPARK_START_FILES
unset UNPARK_MARK_ID UNPARK_START_FILES
case $__unpark_files in
none) ;;
login)
    [ -r /etc/profile ] && . /etc/profile
    for __unpark_file in ~/.bash_profile ~/.bash_login ~/.profile; do
        [ -r "$__unpark_file" ] && { . "$__unpark_file"; break; }
    done
    ;;
*) [ -r "${__unpark_files:-$HOME/.bashrc}" ] && . "${__unpark_files:-$HOME/.bashrc}" ;;
esac
unset __unpark_files __unpark_file

__unpark_mark() { builtin printf '\e]133;%s;unpark=%s\a' "$1" "$__unpark_id" >/dev/tty; }

# PS0 and bracketed paste came with bash 4.4.
if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)); then
    __unpark_mark 'P;unmarked'
    return
fi

__unpark_end() {
    local status=$?
    __unpark_mark "D;$status"
    __unpark_ended=1
    return $status
}

# Runs last before each prompt, since themes and `. ~/.bashrc` set these variables anew.
__unpark_prompt() {
    local status=$? tail=";unpark=$__unpark_id\a"
    [[ ${__unpark_ended-} ]] || __unpark_mark "D;$status"
    [[ ${__unpark_expands-} ]] && set -H
    __unpark_ended= __unpark_expands=
    [[ ${PROMPT_COMMAND-} == __unpark_end* ]] || PROMPT_COMMAND=__unpark_end$'\n'${PROMPT_COMMAND-}
    [[ ${PS0-} == *"$tail"* ]] || PS0+="\e]133;C$tail"
    [[ ${PS1-} == *"$tail"* ]] || PS1="\[\e]133;A$tail\]${PS1-}\[\e]133;B$tail\]"
    [[ ${PS2-} == *"$tail"* ]] || PS2+="\[\e]133;P;more$tail\]"
    return $status
}

__unpark_set_aside() {
    __unpark_draft+=$READLINE_LINE
    READLINE_LINE= READLINE_POINT=0
    __unpark_mark "P;clear${__unpark_draft:+ed}"
}

__unpark_as_script() {
    [[ $- == *H* ]] && __unpark_expands=1
    set +H
}

__unpark_put_back() {
    READLINE_LINE=${__unpark_draft-}$READLINE_LINE
    READLINE_POINT=${#READLINE_LINE}
    __unpark_draft=
}

for __unpark_map in emacs vi-insert vi-command; do
    bind -m $__unpark_map -x '"\e[20;8~": __unpark_set_aside'
    bind -m $__unpark_map '"\e[21;8~": accept-line'
    bind -m $__unpark_map -x '"\e[23;8~": __unpark_put_back'
    bind -m $__unpark_map -x '"\e[24;8~": __unpark_as_script'
    bind -m $__unpark_map '"\e[200~": bracketed-paste-begin'
done
unset __unpark_map

PROMPT_COMMAND=__unpark_end$'\n'${PROMPT_COMMAND-}
if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
    PROMPT_COMMAND+=(__unpark_prompt)
else
    PROMPT_COMMAND+=$'\n'__unpark_prompt
fi
export -n PROMPT_COMMAND PS0 PS1 PS2
