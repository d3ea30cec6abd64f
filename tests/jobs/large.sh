#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage, in a guest: [CONTROL=1] tests/jobs/large.sh [PATTERN]
#
# The jobs that take too long for make test.
# shellcheck disable=SC2317 # the tests are called by name
set -u
source tests/jobs/cluster.sh
source tests/jobs/backlog.sh
source tests/jobs/network.sh

job_seconds=900

sixty_four_mpi_ranks_exchange_along_a_hypercube() {
	nodes 4
	mpi "16 16 16 16" hypercube
	# The barrier of MPI_Finalize() adds the ranks at each distance of a power of two.
	expect_connections local=196 rdma=156
}

run_tests "${1-}" sixty_four_mpi_ranks_exchange_along_a_hypercube \
	"sender_waits_for_a_late_receiver "{tcp,rdma}" 300M receiver_is_over_1_gib_late" \
	"ranks_connect_all_to_all_on_rdma 16" "a_file_crosses_a_slow_link 1 "{rdma,tcp} "many_flows_share_a_link 1 tcp 100" \
	"sends_outlast_their_sender_on_a_slow_link 1" "a_mount_waits_for_its_network 1"
