#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage, in a guest: tests/jobs/network_test.sh [PATTERN]
#
# Jobs on networks that are untidy, lossy or slow.
# shellcheck disable=SC2317 # the tests are called by name
set -u
source tests/jobs/cluster.sh
source tests/jobs/network.sh

# logged PATTERN: prints how many of the kernel's lines have matched since mark_log.
logged() {
	dmesg | sed -n "/$sandbox_name/,\$p" | grep -c "$1" || true
}

mark_log() {
	sandbox_name=${sandbox##*/}
	echo "$sandbox_name" >/dev/kmsg
}

# a_connect_outlasts_an_outage WINNER
a_connect_outlasts_an_outage() {
	nodes 2
	at_checkpoints "outage 2 3"
	[[ $1 == rdma ]] || export XCOMM_TRANSPORTS=$1
	ranks "1 1" connect_after_a_checkpoint
	expect_connections "$1=2"
}

rdma_connections_share_ports() {
	nodes 2
	root_on 2 sysctl -q net.ipv4.ip_local_port_range='40000 40063'
	XCOMM_TRANSPORTS=rdma,tcp ranks "4 1" a_hundred_connections_and_new_workers
	expect_connections rdma=100
}

by_default_later_connections_use_datagrams() {
	nodes 2
	ranks "4 1" a_hundred_connections_and_new_workers
	expect_connections rdma=16 ud=84
}

fallbacks() {
	xcomm stats --json | jq .tcp.fallbacks
}

only_one_connection_waits_for_a_firewall() {
	local before

	nodes 2
	configure attempt_timeout_ms 2000
	drop_rdma 1
	mark_log
	before=$(fallbacks)
	ranks "1 1" connect_ten_times
	expect_equal 10 $(($(fallbacks) - before))
	expect_equal 1 "$(logged "fell back to tcp for $(address_of 1), as rdma gave -ETIMEDOUT")"
	expect_connections tcp=10
}

# With no RDMA device and no default route, only its kind tells the real link from the others.
the_real_link_is_found_among_many_bridges() {
	more_bridges=12
	nodes 2
	root_on 1 rdma link delete rxe1
	mark_log
	ranks "1 1" exchange_across_a_checkpoint
	(($(logged 'its address has no room for 172') > 0))
	expect_connections tcp=2
}

a_libfabric_client_is_named_by_its_route() {
	nodes 1
	XCOMM_TEST_ADDR=$(address_of 1) on 1 fi_object_test -t a_node_and_a_service_reach_an_endpoint >result
	grep -q 'PASSED: 1 / 1' result
	expect_connections rdma=2
}

has_settled() {
	[[ -z $(ip -netns "node$1" address show tentative dev eth0) ]]
}

nodes_have_only_link_local_addresses() {
	local node

	nodes 2
	for node in 1 2; do
		ip -netns "node$node" -4 address flush dev eth0
		await has_settled "$node"
	done
	XCOMM_TRANSPORTS=$1 ranks "1 1" exchange_across_a_checkpoint
	expect_connections "$1=2"
}

renumber_node1() {
	ip -netns node1 -4 address flush dev eth0
	ip -netns node1 address add "$(address_of 99)/24" dev eth0
}

a_job_on_one_node_outlasts_a_new_address() {
	nodes 1
	ip -netns node1 link delete docker0
	ip -netns node1 link delete virbr0
	at_checkpoints renumber_node1
	ranks 2 connect_after_a_checkpoint
	expect_connections local=2
}

a_roce_connection_outlasts_an_outage() {
	nodes 2
	at_checkpoints "outage 2 5"
	ranks "1 1" exchange_across_a_checkpoint
	expect_connections rdma=2
}

open_mpi_says_which_peer_it_cannot_reach() {
	nodes 2
	configure connect_timeout_ms 1000
	drop_rdma 2
	(XCOMM_TRANSPORTS=rdma mpi "1 1" first_message_follows_a_checkpoint) &>said && fail "the job ended well"
	rm ran-mpi
	grep -Eq "xcomm: cannot connect to peer [01] at $network.[12]:[0-9]+: .*rdma: Connection timed out" said ||
		fail "$(<said)"
	! grep -Ei 'segmentation|signal' said || fail "a rank crashed"
	expect_connections
}

run_tests "${1-}" "${transports[@]/#/a_connect_outlasts_an_outage }" \
	"ranks_connect_all_to_all_on_rdma 4" by_default_later_connections_use_datagrams \
	rdma_connections_share_ports only_one_connection_waits_for_a_firewall \
	the_real_link_is_found_among_many_bridges "${transports[@]/#/nodes_have_only_link_local_addresses }" \
	a_job_on_one_node_outlasts_a_new_address a_roce_connection_outlasts_an_outage \
	"a_file_crosses_a_slow_link 10 tcp" "many_flows_share_a_link 10 tcp 20" \
	"sends_outlast_their_sender_on_a_slow_link 10" "a_mount_waits_for_its_network 10" \
	a_libfabric_client_is_named_by_its_route open_mpi_says_which_peer_it_cannot_reach
