#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# xcomm cat, and large transfers by a user who may lock next to no memory.
# shellcheck disable=SC2317 # the tests are called by name
set -u
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/driver/tap.sh
source "$here/../driver/tap.sh"
# shellcheck source=tests/selftests/support/command.sh
source "$here/support/command.sh"
# shellcheck source=tests/selftests/support/plan.sh
source "$here/support/plan.sh"

any_port=$XCOMM_TEST_ADDR:0
# More than the buffers of both commands and the stream's window hold.
big_size=$((4 * 1048576 + 17))

listen() {
	serve xcomm cat --listen "$any_port" "$@"
}

# Starts a client that reads from $feed and writes to $drain.
start_piped_client() {
	mkfifo feed drain
	input=feed output=drain start client xcomm cat "$address"
	exec {feed}>feed {drain}<drain
}

# expect_line DESCRIPTOR PATTERN
expect_line() {
	local line

	read -r -t "$patience" -u "$1" line || fail "no line '$2' came"
	# shellcheck disable=SC2053 # a pattern
	[[ $line == $2 ]] || fail "wanted '$2', got '$line'"
}

expect_end_of_file() {
	local line status=0

	read -r -t "$patience" -u "$1" line || status=$?
	expect_equal "1 " "$status $line"
}

expect_echo() {
	echo "$1" >&"$feed"
	expect_line "$drain" "$1"
}

expect_success() {
	expect_exit client 0
	expect_exit server 0
}

files_cross_both_ways_at_once() {
	input=$big output=at_server listen
	input=$other output=at_client start client xcomm cat "$address"
	expect_success
	cmp "$other" at_server
	cmp "$big" at_client
}

dev_null_at_every_end_finishes() {
	listen
	start client xcomm cat "$address"
	expect_success
}

# It deadlocks if either side ever waits for one direction alone.
a_large_echo_passes_through_pipes() {
	listen --exec cat
	timeout "$patience" xcomm cat "$address" < <(cat "$big") | cmp "$big" -
	expect_exit server 0
}

lines_are_not_held_back() {
	listen --exec cat
	start_piped_client
	expect_echo one
	expect_echo two
	exec {feed}>&-
	expect_end_of_file "$drain"
	expect_success
}

an_answer_follows_the_end_of_the_question() {
	listen --exec 'wc -c'
	input=$small output=answer start client xcomm cat "$address"
	expect_success
	expect_equal 100000 "$(<answer)"
}

the_output_ends_while_the_input_goes_on() {
	input=<(echo early) output=at_server listen
	start_piped_client
	expect_line "$drain" early
	expect_end_of_file "$drain"
	echo late >&"$feed"
	exec {feed}>&-
	expect_success
	expect_equal late "$(<at_server)"
}

# The reader outwaits the second that the command allows after a failure. Only a page is
# left over when its pipe is full: a large send would rightly keep the server waiting.
a_slow_reader_gets_everything_after_the_peer_has_finished() {
	head -c $((65536 + 4096)) "$big" >sent
	listen --exec 'dd if=sent bs=4k status=none'
	start_piped_client
	exec {feed}>&-
	expect_exit server 0
	sleep 1.5
	cat <&"$drain" >got
	expect_exit client 0
	cmp sent got
}

socat_joins_one_socket_to_both_ends() {
	listen --exec cat
	input=$big output=echoed start client \
		socat -t "$patience" - "EXEC:xcomm cat ${address//:/\\:}"
	expect_success
	cmp "$big" echoed
}

# script(1) types the end-of-file character after its own input.
a_terminal_is_read_and_written() {
	listen --exec 'tr a-z A-Z'
	input=<(echo typed) output=screen start client script -qec "xcomm cat $address" /dev/null
	expect_success
	expect_equal $'typed\r\nTYPED\r' "$(<screen)"
}

a_shared_pipe_is_left_blocking() {
	listen --exec 'echo hello'
	{
		timeout "$patience" xcomm cat "$address" </dev/null
		grep flags /proc/self/fdinfo/1
	} | cat >got
	expect_exit server 0
	expect_equal $'hello\nflags:\t01' "$(<got)"
}

a_pipe_that_cannot_be_reopened_still_carries_an_echo() {
	listen --exec cat
	timeout "$patience" unshare --mount sh -c 'mount -t tmpfs tmpfs /proc && exec "$@"' sh \
		xcomm cat "$address" <"$small" | cat >echoed
	cmp "$small" echoed
	expect_exit server 0
}

a_killed_server_ends_an_idle_client() {
	listen --exec cat
	start_piped_client
	expect_echo alive
	expect_killed server KILL
	expect_exit client 1 'xcomm cat: the server went away before the end: it was killed'
}

a_killed_server_ends_a_client_whose_reader_stalls() {
	input=/dev/zero listen
	start_piped_client
	exec {feed}>&-
	cmp -n 4096 /dev/zero - <&"$drain"
	expect_killed server KILL
	expect_exit client 1 'xcomm cat: the server went away before the end?(: it was killed)'
}

a_killed_server_that_had_finished_sending_ends_the_client() {
	listen
	start_piped_client
	expect_end_of_file "$drain"
	expect_killed server KILL
	expect_exit client 1 'xcomm cat: the server went away before the end?(: it was killed)'
}

a_command_does_not_take_a_cut_stream_for_a_whole_one() {
	listen --exec 'cat && touch whole'
	start_piped_client
	expect_echo alive
	expect_killed client KILL
	expect_exit server 1 'xcomm cat: the client went away before the end?(: it was killed)'
	[[ ! -e whole ]]
}

a_failure_to_read_or_write_is_named() {
	output=/dev/full listen
	input=/dev/zero expect_run 1 'xcomm cat: the server went away*' xcomm cat "$address"
	expect_exit server 1 'xcomm cat: cannot write standard output: No space left on device'
	listen
	input=. expect_run 1 'xcomm cat: cannot read standard input: Is a directory' \
		xcomm cat "$address"
	expect_exit server 1 'xcomm cat: the client went away*'
}

a_reader_that_leaves_is_named() {
	input=/dev/zero listen
	start_piped_client
	exec {drain}<&-
	expect_exit client 1 'xcomm cat: cannot write standard output: Broken pipe'
	expect_exit server 1 'xcomm cat: the client went away*'
}

a_command_that_stops_reading_is_still_heard() {
	listen --exec 'head -c 100000'
	input=<(exec cat "$small" /dev/zero) output=got \
		expect_run 1 'xcomm cat: the server went away*' xcomm cat "$address"
	expect_exit server 0
	cmp "$small" got
}

a_client_runs_a_command_too_and_reports_its_failure() {
	output=got listen
	expect_run 1 'xcomm cat: the command exited with status 3' \
		xcomm cat "$address" --exec 'echo said; exit 3'
	expect_exit server 0
	expect_equal said "$(<got)"
}

clients_are_served_at_once_and_fail_alone() {
	# shellcheck disable=SC2016 # for the command's shell
	listen --keep-open --exec 'echo $$; exec cat'
	start_piped_client
	read -r -t "$patience" -u "$drain" child
	input=$small output=second start second xcomm cat "$address"
	expect_exit second 0
	[[ $(head -n 1 second) != "$child" ]]
	tail -n +2 second | cmp "$small" -
	expect_echo still

	expect_killed client KILL
	expect_line "${log[server]}" "xcomm cat: $XCOMM_TEST_ADDR:*: the client went away*"
	expect_run 0 '' xcomm cat "$address"
	expect_killed server TERM
}

without_a_command_clients_take_turns() {
	local word

	mkfifo drain
	input=<(echo greeting) output=>(cat >drain) serve xcomm cat --listen --keep-open "$any_port"
	exec {drain}<drain
	for word in one two; do
		input=<(echo "$word") output=$word expect_run 0 '' xcomm cat "$address"
		expect_line "$drain" "$word"
	done
	expect_equal greeting/ "$(<one)/$(<two)"
	expect_killed server TERM
}

# The command needs a descriptor 2, or a file that it opens would get that number.
a_command_runs_without_standard_descriptors() {
	local command='cat; test -L /proc/self/fd/2 && ! echo noise >&2'

	input=$small output=echo listen
	expect_run 0 '' with '<&- >&- 2>&-' xcomm cat "$address" --exec "$command"
	expect_exit server 0
	cmp "$small" echo
}

mistakes_are_explained() {
	expect_run 2 "xcomm cat: ADDRESS is missing; see 'xcomm cat --help'" xcomm cat --listen
	expect_run 2 'xcomm cat: --keep-open needs --listen*' xcomm cat --keep-open "$any_port"
	expect_run 1 'xcomm cat: cannot read standard input: Bad file descriptor' \
		sh -c "exec xcomm cat $any_port <&-"
	expect_run 1 'xcomm cat: cannot write standard output: Bad file descriptor' \
		sh -c "exec xcomm cat $any_port >&-"
	expect_run 1 "xcomm cat: nobody is listening on *; start 'xcomm cat --listen' there*" \
		xcomm cat "$XCOMM_TEST_ADDR:7000"
	serve xcomm cat --listen="$any_port" --keep-open
	expect_run 1 'xcomm send: * rejected the connection*' xcomm send "$address" /dev/null
	expect_killed server TERM
}

any_user_sends_a_large_file_with_64_kib_to_lock() {
	local as_user

	prepare_user "${locked_kib:-64}"
	serve "${as_user[@]}" ./xcomm recv "$any_port" copy
	input=$big expect_run 0 '' "${as_user[@]}" ./xcomm send "$address" -
	expect_exit server 0
	cmp "$big" copy
}

any_user_sends_a_large_file_with_nothing_to_lock() {
	locked_kib=0 any_user_sends_a_large_file_with_64_kib_to_lock
}

any_user_streams_both_ways_with_nothing_to_lock() {
	local as_user

	prepare_user 0
	input=$big output=at_server serve "${as_user[@]}" ./xcomm cat --listen "$any_port"
	input=$other output=at_client start client "${as_user[@]}" ./xcomm cat "$address"
	expect_success
	cmp "$other" at_server
	cmp "$big" at_client
}

on_every_guest rdma \
	files_cross_both_ways_at_once \
	a_killed_server_ends_a_client_whose_reader_stalls \
	any_user_sends_a_large_file_with_nothing_to_lock
on "tcp local" \
	files_cross_both_ways_at_once \
	a_killed_server_ends_a_client_whose_reader_stalls \
	any_user_sends_a_large_file_with_nothing_to_lock
on "rdma tcp local" \
	dev_null_at_every_end_finishes \
	clients_are_served_at_once_and_fail_alone
on rdma \
	lines_are_not_held_back \
	the_output_ends_while_the_input_goes_on \
	a_killed_server_ends_an_idle_client \
	any_user_sends_a_large_file_with_64_kib_to_lock \
	any_user_streams_both_ways_with_nothing_to_lock
on tcp \
	an_answer_follows_the_end_of_the_question \
	a_slow_reader_gets_everything_after_the_peer_has_finished \
	a_killed_server_that_had_finished_sending_ends_the_client \
	a_command_that_stops_reading_is_still_heard
on local \
	a_large_echo_passes_through_pipes \
	socat_joins_one_socket_to_both_ends \
	a_terminal_is_read_and_written \
	a_shared_pipe_is_left_blocking \
	a_pipe_that_cannot_be_reopened_still_carries_an_echo \
	a_command_does_not_take_a_cut_stream_for_a_whole_one \
	a_failure_to_read_or_write_is_named \
	a_reader_that_leaves_is_named \
	a_client_runs_a_command_too_and_reports_its_failure \
	without_a_command_clients_take_turns \
	a_command_runs_without_standard_descriptors \
	mistakes_are_explained

samples=$(mktemp -d)
big=$samples/big
other=$samples/other
small=$samples/small
head -c "$big_size" /dev/urandom >"$big"
tail -c +12346 "$big" >"$other"
head -c 100000 "$big" >"$small"

run_plan "$@"
rm -r "$samples"
tap_end
