# Completion for vgrid in bash. The words come from vgrid's own help.
# shellcheck shell=bash

_vgrid() {
  local program=$1 word=$2 before=$3 command=${COMP_WORDS[1]} words=
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$program" --help | sed -n '/^Subcommands:/,$ s/^  \([a-z]\+\) .*/\1/p')"
  elif [[ $word == -* ]]; then
    words=$("$program" "$command" --help 2> /dev/null | sed -n 's/^  \(-.,\)\?\(--[a-z-]\+\).*/\2/p')
  elif [[ $before == --cpu ]]; then
    words="measured fixed"
  elif [[ $before == --network ]]; then
    words="packet flow"
  elif [[ $before == example ]]; then
    words=$("$program" example | cut -d ' ' -f 1)
  fi
  # With no words, the shell offers files.
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _vgrid vgrid
