# Makes fish mark its prompts and commands with OSC 133. It runs after the user's own configuration.
set -g __unpark_id $UNPARK_MARK_ID
set -e UNPARK_MARK_ID

function __unpark_mark
    printf '\e]133;%s;unpark=%s\a' $argv[1] $__unpark_id >/dev/tty
end

function __unpark_start --on-event fish_preexec
    set -g __unpark_generation $status_generation
    __unpark_mark C
end

# A comment or a `set` leaves the status of the command before.
function __unpark_end --on-event fish_postexec
    set -l code $status
    test "$status_generation" = "$__unpark_generation"; and set code 0
    __unpark_mark "D;$code"
end

# Handlers run in the order of their definition, and what the user's print is no part of a command's output.
for handler in (functions --handlers | string replace --regex --filter '^fish_postexec (?!__unpark)' '')
    functions $handler | source
end
set -e handler

function __unpark_ready --on-event fish_prompt
    __unpark_mark B
end

function __unpark_set_aside
    set -l lines (commandline)
    test -n "$lines"; and set -g --append __unpark_draft $lines
    commandline --replace ''
    test -n "$__unpark_draft"; and __unpark_mark 'P;cleared'; or __unpark_mark 'P;clear'
end

# fish keeps a command that it cannot parse in the editor.
function __unpark_accept
    if not commandline | string match --quiet --regex '\S'
        __unpark_mark 'D;0'
        __unpark_mark B
    else if commandline --is-valid
        commandline --function execute
    else
        commandline --replace ''
        __unpark_mark 'P;invalid'
    end
end

function __unpark_put_back
    commandline --cursor 0
    commandline --insert -- $__unpark_draft
    set -e __unpark_draft
end

for mode in default insert
    bind --mode $mode \e\[20\;8~ __unpark_set_aside
    bind --mode $mode \e\[21\;8~ __unpark_accept
    bind --mode $mode \e\[23\;8~ __unpark_put_back
    # fish reads every command as a script's.
    bind --mode $mode \e\[24\;8~ true
end

# fish 3 drops the tabs in a paste.
bind --mode paste \t 'commandline --insert \t'
