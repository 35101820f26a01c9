# Completion for cordon.

# Whether the subcommand is one of the arguments. `run` stands for none.
function __cordon_in
    set -l word (commandline -opc)[2]
    contains -- "$word" allow doctor explain ignore learn pins profiles revoke status trust unwrap violations wrap; or set word run
    contains -- $word $argv
end

# Prints the words of the sandboxed command so far, and fails if there are none.
function __cordon_command
    set -l words (commandline -opc)[2..]
    __cordon_in explain; and set -e words[1]
    while string match -q -- '-*' "$words[1]"
        string match -qr -- '^(--(mcp|raw|debug|json|all|ask|private-home|.*=.*)?|-d)$' $words[1]; or set -e words[1]
        set -e words[1]
    end
    set -q words[1]; and string escape -- $words
end

function __cordon_profiles
    command cordon profiles 2>/dev/null | string replace -r ' +\S+ *' \t
end

function __cordon_servers
    command cordon status --names 2>/dev/null
end

set -l run '__cordon_in run explain; and not __cordon_command >/dev/null'
set -l own "not __cordon_in run explain; or begin; $run; end"
set -l first 'test (count (commandline -opc)) = 1'

complete -c cordon -f
complete -c cordon -n $first -a allow -d 'Add a grant to a profile'
complete -c cordon -n $first -a doctor -d 'Try what Cordon needs of this machine'
complete -c cordon -n $first -a explain -d 'Print the policy for a server or a command'
complete -c cordon -n $first -a ignore -d 'Silence a refusal that is meant to stay'
complete -c cordon -n $first -a learn -d 'Draft a profile from what was refused'
complete -c cordon -n $first -a pins -d 'Show or accept changes to tools'
complete -c cordon -n $first -a profiles -d 'List or show profiles'
complete -c cordon -n $first -a revoke -d 'Take a grant back'
complete -c cordon -n $first -a status -d 'Show each configured server'
complete -c cordon -n $first -a trust -d 'Review the policy of this project'
complete -c cordon -n $first -a unwrap -d 'Take Cordon out of a client config'
complete -c cordon -n $first -a violations -d 'Show what was refused'
complete -c cordon -n $first -a wrap -d 'Put Cordon into a client config'
complete -c cordon -n '__cordon_in run explain' -a '(complete -C (string join -- " " (__cordon_command) (commandline -ct)))'

complete -c cordon -n $own -s h -l help -d 'Print help'
complete -c cordon -n $own -s V -l version -d 'Print the version'
complete -c cordon -n "$own; and not __cordon_in run" -l json -d 'Print JSON'
complete -c cordon -n "$run; or __cordon_in allow revoke ignore learn" -s s -l settings -rF -d 'Settings file'
complete -c cordon -n "$run; or __cordon_in allow revoke" -l env -xa '(set -xn)' -d 'Pass a variable'
complete -c cordon -n "$run; or __cordon_in allow revoke" -l secret -x -d 'Give it a placeholder, and a host the value'
complete -c cordon -n "$run; or __cordon_in allow revoke" -l publish -x -d 'Forward a port into the sandbox'
complete -c cordon -n $run -l isolation -xa 'auto namespaces landlock' -d 'How to confine it'
complete -c cordon -n "$run; or __cordon_in wrap" -l private-home -d 'Give the server a home of its own'

complete -c cordon -n $run -l profile -rFa '(__cordon_profiles)' -d 'Use this profile'
complete -c cordon -n $run -l name -x -d 'The name of the server'
complete -c cordon -n $run -l ask -d 'Ask in the client about what would be refused'
complete -c cordon -n $run -l allow-host -x -d 'Allow connections to a host'
complete -c cordon -n $run -l allow-read -rF -d 'Reopen a hidden path'
complete -c cordon -n $run -l allow-write -rF -d 'Allow writes under a path'
complete -c cordon -n $run -s c -x -d 'Run a shell command string'
complete -c cordon -n $run -l mcp -d 'Treat the streams as MCP'
complete -c cordon -n $run -l raw -d 'Pass the streams unchanged'
complete -c cordon -n "$run; and __cordon_in run" -l control-fd -x -d 'Read new network lists from this descriptor'
complete -c cordon -n "$run; and __cordon_in run" -s d -l debug -d 'Say what Cordon does'
complete -c cordon -n "$run; and __cordon_in explain" -l path -rF -d 'Answer for this path'
complete -c cordon -n "$run; and __cordon_in explain" -l host -x -d 'Answer for this host'

complete -c cordon -n '__cordon_in allow revoke' -l host -x -d 'Connections to a host'
complete -c cordon -n '__cordon_in allow revoke' -l read -rF -d 'Reads of a path'
complete -c cordon -n '__cordon_in allow revoke' -l write -rF -d 'Writes under a path'
complete -c cordon -n '__cordon_in allow revoke' -l socket -rF -d 'A Unix socket'
complete -c cordon -n '__cordon_in allow revoke' -l tool -x -d 'Calls of a tool without a question'
complete -c cordon -n '__cordon_in allow revoke ignore' -l project -d 'Change the policy of the project'
complete -c cordon -n '__cordon_in allow revoke ignore learn trust violations' -a '(__cordon_servers)'
complete -c cordon -n "$run; and __cordon_in explain" -a '(__cordon_servers)'
complete -c cordon -n "$run; and __cordon_in explain" -l all -d 'List the standing rules in full'
complete -c cordon -n '__cordon_in ignore' -l undo -d 'Report them again'
complete -c cordon -n '__cordon_in status' -l names -d 'Only list the names'
complete -c cordon -n '__cordon_in trust' -l revoke -d 'Take the trust back'
complete -c cordon -n '__cordon_in learn trust' -s y -l yes -d 'Do not ask'
complete -c cordon -n '__cordon_in pins; and __fish_seen_subcommand_from diff accept' -a '(__cordon_servers)'
complete -c cordon -n '__cordon_in pins; and not __fish_seen_subcommand_from diff accept' -a 'diff accept'
complete -c cordon -n '__cordon_in profiles' -a '(__cordon_profiles)'
complete -c cordon -n '__cordon_in violations' -s f -l follow -d 'Show new ones as they happen'
complete -c cordon -n '__cordon_in wrap unwrap' -l dry-run -d 'Show the diff, and write nothing'
complete -c cordon -n '__cordon_in wrap unwrap' -l all -d 'Every config of every client'
complete -c cordon -n '__cordon_in wrap' -l portable -d 'Write nothing that is particular to you'
complete -c cordon -n '__cordon_in wrap' -l no-private-home -d 'Take --private-home out of the entries'
complete -c cordon -n '__cordon_in wrap unwrap' -F
