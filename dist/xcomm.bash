# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Bash completion for xcomm. The words come from the command's own help.

# _xcomm_values HELP OPTION: those after it, as in "poll|sleep", or indented below it.
_xcomm_values() {
	awk -v option="$2" '
		/^  --/ { found = $1 == option }
		found && /^  --/ && $2 ~ /\|/ { gsub(/\|/, " ", $2); print $2 }
		found && /^      [a-z]/ { print $1 }' <<<"$1"
}

# Prints the names in a help's list.
_xcomm_names() {
	awk '/^  [a-z]/ { print $1 }'
}

# _xcomm_operands PROGRAM COMMAND
_xcomm_operands() {
	case $2/$COMP_CWORD in
	help/2) "$1" --help | _xcomm_names ;;
	show/2) "$1" show --help | _xcomm_names ;;
	close/2 | move/2) "$1" show endpoints | awk 'NR > 1 { print $1 }' ;;
	move/3) echo rdma ud ;;
	config/2) "$1" config | awk '/^[a-z]/ { print $1 }' ;;
	config/3) echo default ;;
	esac
}

# _xcomm_words PROGRAM WORD PREVIOUS
_xcomm_words() {
	local command=${COMP_WORDS[1]} help

	if ((COMP_CWORD == 1)); then
		[[ $2 != -* ]] || echo --help --version
		"$1" --help | _xcomm_names
		return
	fi
	[[ $command == help ]] || help=$("$1" "$command" --help) || return
	if [[ $2 == -* ]]; then
		grep -oE -e '--[a-z][a-z-]*' <<<"$help --help" | sort -u
	elif [[ $3 == --* ]]; then
		_xcomm_values "$help" "$3"
	else
		_xcomm_operands "$1" "$command"
	fi
}

_xcomm() {
	mapfile -t COMPREPLY < <(compgen -W "$(_xcomm_words "$@" 2>/dev/null)" -- "$2")
	if ((COMP_CWORD > 2)) && [[ ${COMP_WORDS[1]} == @(send|recv|run) ]]; then
		compopt -o default
	fi
}

complete -F _xcomm xcomm
