#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The manual's examples, and 32-bit programs.
# shellcheck disable=SC2317 # the tests are called by name
set -u
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/driver/tap.sh
source "$here/../driver/tap.sh"
# shellcheck source=tests/selftests/support/command.sh
source "$here/support/command.sh"
# shellcheck source=tests/selftests/support/plan.sh
source "$here/support/plan.sh"

port=$XCOMM_TEST_ADDR:7000
i386=$(dirname "$(command -v xcomm)")/../i386
declare -A to=() from=()

# narrow PROGRAM [ARGUMENT...]: runs its 32-bit build.
narrow() {
	LD_LIBRARY_PATH=$i386/lib exec "$i386/$1" "${@:2}"
}

# So that a command's input ends when the test closes it.
without_inputs() {
	local fd

	for fd in "${to[@]}"; do
		exec {fd}>&-
	done
	exec "$@"
}

# converse NAME COMMAND...: starts it, with ${to[NAME]} and ${from[NAME]} as its input and output.
converse() {
	local fd

	mkfifo "$1.in" "$1.out"
	input=$1.in output=$1.out start "$1" without_inputs "${@:2}"
	exec {fd}>"$1.in"
	to[$1]=$fd
	exec {fd}<"$1.out"
	from[$1]=$fd
}

# hang_up NAME: ends its input, after which it succeeds.
hang_up() {
	local fd=${to[$1]}

	exec {fd}>&-
	expect_exit "$1" 0
}

# expect_line DESCRIPTOR PATTERN
expect_line() {
	local line

	read -r -t "$patience" -u "$1" line || fail "nobody said '$2'"
	# shellcheck disable=SC2053 # a pattern
	[[ $line == $2 ]] || fail "wanted '$2', got '$line'"
}

hello_greets_both_ways() {
	output=served serve example-hello --listen "$port"
	output=answered expect_run 0 '' example-hello "$address"
	expect_exit server 0
	expect_equal 'hello, server; hello, client' "$(<served); $(<answered)"
}

# expect_echo NAME...: all speak before any is heard.
expect_echo() {
	local name word=$RANDOM

	for name; do
		echo "$name $word" >&"${to[$name]}"
	done
	for name; do
		expect_line "${from[$name]}" "$name $word"
	done
}

kill_client() {
	local reason='The peer *'

	# A transfer cut short gets one of three errors, and that library cannot name EOWNERDEAD.
	[[ $(command -v example-epoll) != */old-library/* ]] || reason="@($reason|Owner died)"
	expect_killed "$1" KILL
	expect_line "${log[server]}" "client left: $reason"
}

epoll_serves_many_and_survives_their_deaths() {
	local name

	serve example-epoll "$port"
	for name in a b c d; do
		converse "$name" xcomm cat --open "$address"
	done
	expect_echo a b c d
	kill_client a

	# This one dies with both directions full, since its output is no longer read.
	converse flood sh -c "exec xcomm cat --open $address </dev/zero"
	cmp -n 200000 /dev/zero <&"${from[flood]}"
	expect_echo b c d
	kill_client flood
	kill_client c

	converse late xcomm cat --open "$address"
	expect_echo b d late
	for name in b d late; do
		hang_up "$name"
		expect_line "${log[server]}" 'client left: End of stream'
	done
	kill -TERM "${pid[server]}"
	expect_exit server 0
}

# expect_part OFFSET CLIENT...
expect_part() {
	rm -f reply
	output=reply expect_run 0 '' "${@:2}" "$address" "$1"
	cmp -i "$1:0" file reply
}

rpc_replies_at_every_size() {
	local size=$((2 * 1048576 + 17))

	head -c "$size" /dev/urandom >file
	serve example-rpc --listen "$port" file
	expect_part 3 example-rpc
	expect_part $((size - 100)) example-rpc
	expect_part "$size" example-rpc
	expect_run 1 '*the server says: *out of range' example-rpc "$address" $((size + 1))
	expect_part 1500000 narrow examples/example-rpc
	expect_killed server TERM
}

# expect_exchange NAME OLD NEW [CLIENT...]
expect_exchange() {
	local client=("${@:4}")

	printf '%s' "${3:+$3$'\n'}" >new
	rm -f old
	input=new output=old expect_run 0 '' "${client[@]:-example-cache}" "$address" "$1"
	expect_equal "$2" "$(<old)"
}

# hold_lock NAME VALUE: "holder" has locked it and read it, and "waiter" wants to store "last".
hold_lock() {
	converse holder example-cache "$address" "$1"
	expect_line "${from[holder]}" "$2"
	echo last >last
	input=last output=seen start waiter without_inputs example-cache "$address" "$1"
	expect_line "${log[waiter]}" '*: waiting for another client'
}

cache_lock_excludes_until_it_is_released() {
	serve example-cache --listen "$port"
	expect_exchange colour '' first
	hold_lock colour first
	expect_exchange shape '' round narrow examples/example-cache
	expect_equal '' "$(<seen)"

	echo second >&"${to[holder]}"
	hang_up holder
	expect_exit waiter 0
	expect_equal second "$(<seen)"
	expect_exchange colour last ''
	expect_exchange shape round ''
	expect_killed server TERM
}

cache_breaks_a_dead_clients_lock() {
	serve example-cache --listen "$port"
	expect_exchange colour '' first
	hold_lock colour first
	expect_killed holder KILL
	expect_exit waiter 0
	expect_equal '' "$(<seen)"
	expect_exchange colour last ''
	expect_killed server TERM
}

cache_keeps_a_value_in_a_dmabuf() {
	local memory

	serve example-cache --listen "$port"
	memory=$(find "/proc/${pid[server]}/fd" -lname '/memfd:frame*')
	head -c 65536 /dev/urandom >stored
	input=stored expect_run 0 '' example-cache "$address" frame
	cmp stored "$memory"

	# As a device would, behind xcomm's back.
	head -c 65536 /dev/urandom >drawn
	cat drawn 1<>"$memory"
	output=fetched expect_run 0 '' example-cache "$address" frame
	cmp drawn fetched
	expect_killed server TERM
}

a_32_bit_program_scatters_and_gathers() {
	expect_run 0 '' narrow tests/narrow
}

on_every_guest rdma a_32_bit_program_scatters_and_gathers
on "rdma tcp local" hello_greets_both_ways
on "rdma tcp" epoll_serves_many_and_survives_their_deaths
on "rdma local" rpc_replies_at_every_size
# Debian's 6.1 is built without udmabuf.
[[ $(uname -r) == 6.1.* ]] || on rdma cache_lock_excludes_until_it_is_released \
	cache_breaks_a_dead_clients_lock cache_keeps_a_value_in_a_dmabuf

run_plan "$@"
tap_end
