# Bash completion for hopctl, which knows its own grammar and asks hopd for names.
# shellcheck shell=bash

_hopctl() {
	mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
	if [[ ${COMPREPLY[0]-} == '<path>' ]]; then
		COMPREPLY=()
		compopt -o default
	fi
}

complete -F _hopctl hopctl
