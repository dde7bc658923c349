# Completes the commands and flags of tutti, mpiexec and mpirun, as their help lists them.
# shellcheck shell=bash

_tutti() {
  local word=${COMP_WORDS[COMP_CWORD]} command=("${1/#\~/$HOME}") choices=
  if [[ ${1##*/} == tutti ]]; then
    if ((COMP_CWORD == 1)); then
      choices=$("${command[@]}" --help 2>/dev/null | sed -nE 's/^  ([a-z-]+)  .*/\1/p')
    fi
    command+=("${COMP_WORDS[1]}")
  fi
  if [[ -z $choices && $word == -* ]]; then
    choices=$("${command[@]}" --help 2>/dev/null | sed -nE 's/^  (-[^ ]+).*/\1/p' | tr , ' ')
  fi
  # With no match, the shell offers files.
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _tutti tutti mpiexec mpirun mpiexec.tutti mpirun.tutti
