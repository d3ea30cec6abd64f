#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Every test of xcomm perf, and its verification. cli_test.sh has its options.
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
ping_pongs="tag_lat stream_lat am_lat put_lat"
flows="tag_bw stream_bw am_bw put_bw get_bw"

# perf OPTION...: leaves the client's output in "result".
perf() {
	serve xcomm perf --listen "$any_port"
	: >result
	output=result expect_run 0 '' xcomm perf "$address" "$@"
	expect_exit server 0
}

# verify "TESTS..." SIZE OPTION...
verify() {
	local name

	for name in $1; do
		perf --test "$name" --size "$2" --verify "${@:3}"
		[[ $(<result) == "$name over $XCOMM_TRANSPORTS: $2 bytes, "*', data verified'* ]] ||
			fail "$(<result)"
	done
}

# Prints a counter of the transport in use.
counter() {
	xcomm stats --json | jq ".$XCOMM_TRANSPORTS.$1"
}

one_byte_is_verified_in_every_test() {
	verify "$ping_pongs get_lat $flows" 1 --iters 20 --window 4
}

# Four such payloads take two rounds.
large_flows_are_verified() {
	verify "$flows" 1000003 --iters 4 --warmup 0 --wait sleep
}

large_round_trips_are_verified() {
	verify "$ping_pongs get_lat" 70001 --iters 3 --wait sleep
}

both_sizes_of_word_are_verified() {
	verify fadd_lat 4 --iters 10
	verify fadd_lat 8 --iters 10 --wait sleep
}

single_calls_are_verified() {
	verify "tag_bw am_bw get_bw" 24 --iters 300 --no-batch
}

fresh_buffers_are_verified() {
	verify "tag_lat am_bw" 70001 --iters 3 --fresh
	expect_run 2 '*registered memory*' xcomm perf "$any_port" --test put_bw --fresh
}

one_test_of_each_kind_is_verified() {
	verify "stream_bw am_lat put_bw get_lat" 70001 --iters 3 --wait sleep
}

a_tuned_connection_carries_keys_and_handlers() {
	verify "am_bw put_lat" 65536 --iters 3 --rndv-threshold never
}

flows_move_all_the_data_that_they_count() {
	local name before

	for name in stream_bw am_bw; do
		before=$(counter bytes_received)
		perf --test "$name" --size 64k --iters 20 --warmup 3 --window 4 --json
		expect_equal 23 $((($(counter bytes_received) - before) / 65536))
	done
	expect_json result '.test == "am_bw" and .verified == false and .latency_us > 0 and
		(.mb_per_s * 1e6 / .size / .messages_per_s | . > 0.999 and . < 1.001)'
}

# The warm-up may go before the hardware keys are known.
puts_and_gets_are_one_sided() {
	local name before

	for name in put_bw get_bw; do
		before=$(counter bytes_one_sided)
		perf --test "$name" --size 64k --iters 20 --warmup 3 --window 4
		before=$((($(counter bytes_one_sided) - before) / 65536))
		((before >= 20 && before <= 23)) || fail "$name: $before of 23 were one-sided"
	done
}

# Relays to the server, and changes byte 20000 of each direction that is that long.
serve_through_a_faulty_relay() {
	local line

	serve xcomm perf --listen "$any_port"
	cat >relay <<-END
		damage() {
			stdbuf -o0 head -c 20000
			head -c 1 | tr '\\0-\\377' '\\1-\\377\\0'
			cat
		}
		damage | socat - TCP:$address | damage
	END
	start relay socat -d -d "TCP-LISTEN:0,bind=$XCOMM_TEST_ADDR" 'EXEC:sh relay'
	while [[ ${line-} != *'listening on'* ]]; do
		read -r -t "$patience" -u "${log[relay]}" line
	done
	address=$XCOMM_TEST_ADDR:${line##*:}
}

a_changed_byte_fails_both_sides() {
	local cause='wrong data: byte 19??? of message 0 is 0x??, not 0x??' name

	for name in am_bw put_bw get_bw; do
		serve_through_a_faulty_relay
		expect_run 1 "xcomm perf: *$cause" \
			xcomm perf "$address" --test "$name" --size 30k --iters 1 --warmup 0 --verify \
			--wait sleep
		expect_exit server 1 "xcomm perf: *$cause"
		wait "${pid[relay]}" || true
		unset 'pid[relay]'
	done
}

a_killed_client_ends_a_server_that_only_serves_memory() {
	local before deadline=$((SECONDS + patience))

	before=$(counter accesses_served)
	serve xcomm perf --listen "$any_port"
	start client xcomm perf "$address" --test fadd_lat --iters 1000000000 --wait sleep
	while (($(counter accesses_served) == before)); do
		((SECONDS < deadline)) || fail "no access was served"
	done
	expect_killed client KILL
	expect_exit server 1 'xcomm perf: the client went away*'
}

a_low_limit_on_locked_memory_is_explained() {
	local cause="cannot register 1048576 bytes: *raise 'ulimit -l'" as_user

	prepare_user 64
	serve "${as_user[@]}" ./xcomm perf --listen "$any_port"
	expect_run 1 "xcomm perf: the server failed: $cause" xcomm perf "$address" --test get_bw
	expect_exit server 1 "xcomm perf: $cause"
}

a_size_that_a_test_cannot_use_is_explained() {
	expect_run 2 'xcomm perf: fadd_lat needs a size of 4 or 8*' \
		xcomm perf "$any_port" --test fadd_lat --size 2
	expect_run 2 'xcomm perf: stream_bw needs a size of at least 1*' \
		xcomm perf "$any_port" --test stream_bw --size 0
}

a_server_that_keeps_open_outlasts_sweeps_and_failures() {
	local test said rows

	serve xcomm perf --listen "$XCOMM_TEST_ADDR:0" --keep-open
	mkfifo rows
	exec {rows}<>rows
	output=rows start client xcomm perf "$address" --size 8..1G --iters 100
	read -r -t "$patience" -u "$rows" _
	expect_killed client KILL
	read -r -t "$patience" -u "${log[server]}" said
	[[ $said == 'xcomm perf: the client went away before the end'* ]]
	for test in tag_bw am_lat stream_bw put_lat get_bw; do
		xcomm perf "$address" --test $test --size 24k..0.125M --iters 5 --verify --scheme put --json >result
		expect_equal '24576 49152 98304 131072' "$(jq -r .size result | xargs)"
	done
	xcomm perf "$address" --size 0:2 --iters 5 >table
	expect_equal 'bytes 0 1 2' "$(awk 'NR > 1 { print $1 }' table | xargs)"
}

on_every_guest rdma one_test_of_each_kind_is_verified
on "rdma tcp local" \
	one_byte_is_verified_in_every_test \
	large_flows_are_verified \
	both_sizes_of_word_are_verified
on rdma \
	large_round_trips_are_verified \
	a_tuned_connection_carries_keys_and_handlers \
	puts_and_gets_are_one_sided
on tcp \
	flows_move_all_the_data_that_they_count \
	a_server_that_keeps_open_outlasts_sweeps_and_failures \
	a_changed_byte_fails_both_sides \
	a_killed_client_ends_a_server_that_only_serves_memory
on local \
	single_calls_are_verified \
	fresh_buffers_are_verified \
	a_low_limit_on_locked_memory_is_explained \
	a_size_that_a_test_cannot_use_is_explained

run_plan "$@"
tap_end
