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

job_seconds=900

sixty_four_mpi_ranks_exchange_along_a_hypercube() {
	nodes 4
	XCOMM_TRANSPORTS=local,rdma mpi "16 16 16 16" hypercube
	expect_connections local=256 rdma=128
}

run_tests "${1-}" sixty_four_mpi_ranks_exchange_along_a_hypercube \
	"sender_waits_for_a_late_receiver "{tcp,rdma}" 300M receiver_is_over_1_gib_late"
