#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage, in a guest: [CONTROL=1] tests/jobs/backlog_test.sh [PATTERN]
#
# Jobs whose messages pile up, or whose memory is limited.
# shellcheck disable=SC2317 # the tests are called by name
set -u
source tests/jobs/cluster.sh
source tests/jobs/backlog.sh

# As after a job has read its input. The cache lasts while the device is open.
fill_with_page_cache() {
	modprobe brd rd_nr=1 rd_size=$((160 * 1024))
	exec 5</dev/ram0
	on "$1" cat <&5 >/dev/null
	(($(cgroup_count "$1" memory.stat file) > 100 << 20))
}

mpi_programs_that_count_on_buffering_end() {
	nodes 2
	limit 1 memory.max 128M
	fill_with_page_cache 1
	XCOMM_TRANSPORTS=rdma mpi "1 1" barrier_passes_many_sends both_send_before_they_receive
	expect_connections rdma=1
}

a_window_exceeds_the_locked_memory() {
	nodes 2
	XCOMM_TRANSPORTS=rdma mpi "1 1" window_exceeds_the_locked_memory
	expect_connections rdma=2
}

holds_messages() {
	[[ -n ${CONTROL-} ]] || (($(xcomm stats --json | jq .usage.unexpected_bytes) >= $1))
}

# A message that was pulled alone would take a packet of the receiver's.
a_late_receiver_catches_up_without_a_round_trip_for_each() {
	local before

	nodes 2
	link 1 delay 250us
	at_checkpoints "await holds_messages $((4000 * 1024)); before=\$(packets_sent 1)" \
		"((\$(packets_sent 1) - before < 100))"
	XCOMM_TRANSPORTS=tcp mpi "1 1" receiver_is_4_mib_late
	expect_connections tcp=1
}

peers_wait_for_a_receiver_in_a_small_cgroup() {
	nodes 2
	limit 1 memory.max 64M
	at_checkpoints "await shows 1 endpoints 'held back by memory.max'"
	XCOMM_TRANSPORTS=$1 ranks "1 1" peers_send_a_mib_each
	expect_no_oom_kill
	expect_connections "$1=100"
}

queued_bytes() {
	tc -netns node2 -json -statistics qdisc show dev eth0 | jq '.[0].backlog'
}

has_queued() {
	(($(queued_bytes) > 65536))
}

has_sent_all() {
	(($(queued_bytes) == 0))
}

a_buffer_is_free_once_its_operation_has_completed() {
	nodes 2
	at_checkpoints "link 2 delay 1500ms" "await has_queued" "await has_sent_all"
	XCOMM_TRANSPORTS=tcp ranks "1 1" buffer_is_reused_after_a_forced_close
	expect_connections tcp=2
}

run_tests "${1-}" mpi_programs_that_count_on_buffering_end a_window_exceeds_the_locked_memory \
	a_late_receiver_catches_up_without_a_round_trip_for_each \
	"sender_waits_for_a_late_receiver tcp 64M receiver_is_64_mib_late" \
	"${transports[@]/#/peers_wait_for_a_receiver_in_a_small_cgroup }" a_buffer_is_free_once_its_operation_has_completed
