#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage, in a guest: [CONTROL=1] tests/jobs/cluster_test.sh [PATTERN]
#
# Ordinary jobs on a stock cluster.
# shellcheck disable=SC2317 # the tests are called by name
set -u
source tests/jobs/cluster.sh

a_job_has_an_ordinary_users_rights() {
	nodes 1
	expect_equal "$user 8192 node1" "$(on 1 bash -c 'id -u; ulimit -l; hostname' | xargs)"
	on 1 grep -q '^CapEff:.0*$' /proc/self/status
	expect_connections
}

sixteen_mpi_ranks_exchange_all_to_all() {
	nodes 2
	mpi "8 8" every_pair_exchanges
	expect_connections local=56 rdma=64
}

the_control_runs_without_xcomm() {
	nodes 2
	CONTROL=1 mpi "2 2" every_pair_exchanges
	(($(packets_sent 1) > 20))
	expect_connections
}

sixty_four_ranks_exchange_along_a_hypercube() {
	nodes 4
	ranks "16 16 16 16" hypercube
	expect_connections local=256 rdma=128
}

one_worker_serves_hundreds_of_peers() {
	nodes 2
	XCOMM_TRANSPORTS=$1 ranks "1 1" many_peers
	expect_connections "$1=300"
}

# ping_node2 [TIME-LIMIT]: prints the milliseconds of a round trip. On a link that has just come
# up, ARP may have to ask again after a second.
ping_node2() {
	root_on 1 busybox ping -c 1 -W "${1-10}" "$(address_of 2)" | sed -n 's/.*time=\([0-9]*\).*/\1/p'
}

a_link_loses_and_delays_as_told() {
	nodes 2
	ping_node2 >/dev/null
	link 2 delay 100ms
	(($(ping_node2) >= 200))
	link 2 loss 100%
	ping_node2 1 2>/dev/null && fail "a packet got through"
	link 2
	ping_node2 >/dev/null
	expect_connections
}

a_job_outlasts_loss_delay_and_a_low_rate() {
	nodes 2
	at_checkpoints "link 1 loss 2%" "link 1 delay 10ms" "link 1 rate 20mbit" "link 1"
	XCOMM_TRANSPORTS=$1 ranks "1 1" five_rounds
	expect_connections "$1=2"
}

a_job_runs_within_its_cgroups_limits() {
	nodes 2
	limit 2 memory.max 32M
	limit 2 cpu.max 2000 20000
	export XCOMM_TRANSPORTS=rdma
	ranks "1 1" five_rounds
	(($(cgroup_count 2 cpu.stat nr_throttled) > 0 && $(cgroup_count 2 memory.events oom_kill) == 0))
	expect_connections rdma=2
}

a_fallback_fails_the_test() {
	nodes 2
	root_on 2 rdma link delete rxe2
	ranks "1 1" five_rounds
	(expect_connections rdma=2) && fail "the fallback went unnoticed"
	expect_connections tcp=2
}

run_tests "${1-}" a_job_has_an_ordinary_users_rights sixteen_mpi_ranks_exchange_all_to_all \
	the_control_runs_without_xcomm sixty_four_ranks_exchange_along_a_hypercube \
	"${transports[@]/#/one_worker_serves_hundreds_of_peers }" "a_job_outlasts_loss_delay_and_a_low_rate "{rdma,tcp} \
	a_link_loses_and_delays_as_told a_job_runs_within_its_cgroups_limits a_fallback_fails_the_test
