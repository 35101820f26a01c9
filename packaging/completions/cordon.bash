# shellcheck shell=bash
# Completion for cordon. It needs bash-completion.

_cordon() {
  # shellcheck disable=SC2034
  local cur prev words cword split
  _init_completion -s || return

  local subcommands='allow doctor explain ignore learn pins profiles revoke status trust unwrap violations wrap'
  local policy='--profile -s --settings --name --isolation --allow-host --allow-read --allow-write --env --secret --publish -c'
  local subcommand='' flags='--json' valued='' first=2
  [[ $cword -gt 1 && " $subcommands " == *" ${words[1]} "* ]] && subcommand=${words[1]}
  case $subcommand in
    '') flags='--private-home --ask --mcp --raw -d --debug' valued="$policy --control-fd" first=1 ;;
    explain) flags+=' --all --private-home --ask --mcp --raw' valued="$policy --path --host" ;;
    ignore) flags+=' --project --undo' valued='-s --settings' ;;
    status) flags+=' --names' ;;
    trust) flags+=' --revoke -y --yes' ;;
    allow | revoke) flags+=' --project' valued='--host --read --write --socket --env --secret --publish --tool -s --settings' ;;
    learn) flags+=' -y --yes' valued='-s --settings' ;;
    violations) flags+=' -f --follow' ;;
    wrap) flags+=' --all --portable --dry-run --private-home --no-private-home' ;;
    unwrap) flags+=' --all --dry-run' ;;
  esac

  # The index of the first operand, in the words as bash splits them: `--a=b:c` is five.
  local operand=$first ended=''
  while ((operand < COMP_CWORD)) && [[ ! $ended && ${COMP_WORDS[operand]} == -* ]]; do
    [[ ${COMP_WORDS[operand]} == -- ]] && ended=yes
    [[ " $valued " == *" ${COMP_WORDS[operand]} "* && ${COMP_WORDS[operand + 1]} != = ]] && ((operand++))
    ((operand++))
    while [[ ${COMP_WORDS[operand]-} == [=:] ]]; do ((operand += 2)); done
  done
  if [[ $subcommand == '' || $subcommand == explain ]] && [[ $ended || $operand -lt $COMP_CWORD ]]; then
    _command_offset "$operand"
    return
  fi

  local offers=''
  if [[ " $valued " == *" $prev "* ]]; then
    case $prev in
      --profile) _filedir json; offers=$(_cordon_profiles "$1") ;;
      -s | --settings | *read | *write | --path | --socket) _filedir ;;
      --isolation) offers='auto namespaces landlock' ;;
      --env) offers=$(compgen -e) ;;
    esac
  elif [[ $cur == -* ]]; then
    offers="-h --help -V --version $flags $valued"
  else
    case $subcommand in
      '') _command_offset "$COMP_CWORD"; ((cword == 1)) && offers=$subcommands ;;
      explain) _command_offset "$COMP_CWORD"; offers=$(_cordon_servers "$1") ;;
      allow | revoke | ignore | learn | violations) ((operand == COMP_CWORD)) && offers=$(_cordon_servers "$1") ;;
      trust) offers=$(_cordon_servers "$1") ;;
      profiles) offers=$(_cordon_profiles "$1") ;;
      pins) if ((operand == COMP_CWORD)); then offers='diff accept'; else offers=$(_cordon_servers "$1"); fi ;;
      wrap | unwrap) _filedir ;;
    esac
  fi
  mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$offers" -- "${words[cword]#--*=}")
  return 0
}

# compgen expands its words, so a name with anything else in it is left out.
_cordon_profiles() {
  "$1" profiles 2> /dev/null | sed -En 's/^([[:alnum:]._-]+) .*/\1/p'
}

_cordon_servers() {
  "$1" status --names 2> /dev/null | grep -Ex '[[:alnum:]@/._-]+'
}

complete -F _cordon cordon
