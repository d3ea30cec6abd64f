#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# One MPI job across two guests, over rdma and over tcp. The other guest runs
# tests/fabric/remote-shell --serve.
set -u
source tests/driver/tap.sh
source tests/fabric/common.sh

# The counters are this guest's, and its one rank has no neighbour in it.
# across TRANSPORT [INTERFACE]
across() {
	export FI_XCOMM_IFACE=${2-}
	mpi_cases "$1" 2 --host "$XCOMM_TEST_LINK1_ADDR,$XCOMM_TEST_LINK1_PEER" \
		--mca plm_rsh_agent "$PWD/tests/fabric/remote-shell" --leave-session-attached \
		--mca oob_tcp_if_include xc1 -x XCOMM_TRANSPORTS -x FI_XCOMM_IFACE
}

# By default an endpoint also names xc0, whose address leads each guest to itself.
tap_plan 3
tap_test mpi_cases_rdma across rdma
tap_test mpi_cases_tcp across tcp
tap_test mpi_cases_on_one_interface across rdma xc2
tap_end
