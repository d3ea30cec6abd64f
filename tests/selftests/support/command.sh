# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# For scripts that test commands. Each command runs under a name, with its
# standard error in a FIFO, so that a test can wait for its words and its end.

declare -A pid=() log=()
patience=$((${XCOMM_TEST_SLOW:-0} ? 120 : 25))
# One key for all users and guests of a test.
export XCOMM_KEY=xcomm-key-1:000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f

fail() {
	echo "$*" >&2
	exit 1
}

# expect_equal WANTED GOT
expect_equal() {
	[[ $2 == "$1" ]] || fail "wanted '$1', got '$2'"
}

# at_exit COMMAND: undoes something when the test ends, however it does.
at_exit() {
	undo="$1; $undo"
}

end_commands() {
	((${#pid[@]} == 0)) || kill -KILL "${pid[@]}"
}

# in_sandbox FUNCTION [ARGUMENT...]: runs a test in an empty directory. Call it in a subshell.
in_sandbox() {
	sandbox=$(mktemp -d)
	undo=:
	trap 'set +e; trap - ERR; end_commands; eval "$undo"; rm -rf "$sandbox"' EXIT
	trap 'echo "line $LINENO: $BASH_COMMAND" >&2' ERR
	set -o errtrace
	cd "$sandbox" || exit
	"$@"
}

# start NAME COMMAND...: $input and $output, if set, name its standard input and output.
start() {
	local name=$1 fd
	shift

	[[ -p .$name ]] || mkfifo ".$name"
	"$@" 2>".$name" <"${input:-/dev/null}" >>"${output:-/dev/null}" &
	pid[$name]=$!
	exec {fd}<".$name"
	log[$name]=$fd
}

# with REDIRECTIONS COMMAND...: becomes the command, so it is only for start and its like.
with() {
	# shellcheck disable=SC2016,SC2294 # redirections cannot be in a variable otherwise
	eval 'exec "${@:2}"' "$1"
}

# serve COMMAND...: starts it as "server", and sets $address once it listens.
serve() {
	local line

	start server "$@"
	read -r -t "$patience" -u "${log[server]}" line || fail "the server did not start"
	[[ $line == "listening on "* ]] || fail "the server said: $line"
	# shellcheck disable=SC2034 # for the caller
	address=${line#listening on }
}

# expect_exit NAME STATUS [PATTERN]: it ends, having said one line that matches, or nothing.
expect_exit() {
	local name=$1 wanted=$2 pattern=${3-} fd=${log[$1]} said status=0

	read -r -d '' -t "$patience" -u "$fd" said || (($? == 1)) || fail "the $name did not end: $said"
	exec {fd}<&-
	wait "${pid[$name]}" 2>/dev/null || status=$?
	unset "pid[$name]"
	# shellcheck disable=SC2053 # a pattern
	[[ $status == "$wanted" && $said == $pattern && $said != *$'\n'* ]] ||
		fail "the $name gave $status and '$said', not $wanted and '$pattern'"
}

# expect_killed NAME SIGNAL
expect_killed() {
	local number

	number=$(kill -l "$2")
	# Bash announces the death on its own standard error.
	{
		kill "-$2" "${pid[$1]}"
		expect_exit "$1" $((128 + number)) 2>&3
	} 3>&2 2>/dev/null
}

# expect_run STATUS PATTERN COMMAND...
expect_run() {
	start client "${@:3}"
	expect_exit client "$1" "$2"
}

# expect_files [NAME...]: the directory "out" holds these and nothing else.
expect_files() {
	expect_equal "$*" "$(ls -A out)"
}

# expect_json FILE CONDITION
expect_json() {
	jq -e -s "length == 1 and (.[0] | $2)" "$1" >/dev/null || fail "not $2: $(<"$1")"
}

# prepare_user KIB: sets $as_user to a command prefix for an ordinary user who may lock
# that much memory. The checkout may be out of reach, so that user runs ./xcomm, a copy.
prepare_user() {
	local command

	command=$(command -v xcomm)
	cp "$command" "${command%/*}"/../lib/libxcomm.so.* .
	chmod -R a+rwX .
	at_exit "chmod $(stat -c %a /dev/xcomm) /dev/xcomm"
	chmod a+rw /dev/xcomm
	# shellcheck disable=SC2034,SC2054 # for the caller
	as_user=(prlimit --memlock=$(($1 * 1024)) setpriv --reuid=65534 --regid=65534 --clear-groups
		env LD_LIBRARY_PATH=.)
}

# load_on_demand MODULE...: the guest's own modules are read-only, so the kernel gets a
# modprobe that looks in another tree first.
load_on_demand() {
	local modules helper=/proc/sys/kernel/modprobe

	modules=root/lib/modules/$(uname -r)
	mkdir -p "$modules"
	ln -s "$@" "$modules"
	depmod -b root 2>/dev/null
	printf '#!/bin/sh\n/sbin/modprobe -C /dev/null -d %s "$@" || %s "$@"\n' \
		"$PWD/root" "$(<"$helper")" >modprobe
	chmod +x modprobe
	at_exit "echo '$(<"$helper")' >$helper"
	echo "$PWD/modprobe" >"$helper"
}
