#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage, in a guest: [TRANSPORTS="rdma..."] [PARTS="pingpong..."] tests/fabric/full_test.sh
#
# The slower runs of unmodified programs, on each transport.
set -u
source tests/driver/tap.sh
source tests/fabric/common.sh

read -ra transports <<<"${TRANSPORTS:-${transports[*]}}"
read -ra parts <<<"${PARTS:-pingpong_msg pingpong_tagged cases_4 dead_rank manual netpipe hpcc_2 hpcc_4}"

part_pingpong_msg() {
	carried "$1" $((4 << 20)) pingpong -m msg -c -I 2
}

part_pingpong_tagged() {
	carried "$1" $((4 << 20)) pingpong -m tagged -c -I 2
}

part_cases_4() {
	mpi_cases "$1" 4
}

part_dead_rank() {
	carried "$1" 4 mpi_dead_rank
}

# With only Debian's settings.
as_in_the_manual() {
	unset OMPI_MCA_coll HWLOC_{PLUGINS_PATH,COMPONENTS} PMIX_MCA_gds FI_PROVIDER_PATH
	xcomm run mpirun -n 2 mpi-cases collectives windows spawn
}

part_manual() {
	carried "$1" $((1 << 20)) carried_windows "$1" as_in_the_manual
}

netpipe() {
	mpi 2 NPopenmpi -i -n 2 -u $((1 << 20)) -o /tmp/np.out >/tmp/np.log 2>&1 ||
		{ cat /tmp/np.log && false; }
	grep -E '^ *[0-9]+:' /tmp/np.log | tail -n 1 | grep 'Integrity check passed'
}

part_netpipe() {
	carried "$1" $((4 << 20)) netpipe
}

# The input is read by position: a matrix of order 64 in blocks of 16, on ROWS by 2 ranks.
hpcc_input() {
	printf '%s\n' title title HPL.out 8 1 64 1 16 0 1 "$1" 2 16.0 \
		1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 PTRANS 0 0 0 0
}

# hpcc ROWS
hpcc() {
	cd "$(mktemp -d)" || return
	hpcc_input "$1" >hpccinf.txt
	mpi $((2 * $1)) hpcc
	grep -x -e Success=1 hpccoutf.txt
}

part_hpcc_2() {
	carried "$1" $((4 << 20)) hpcc 1
}

part_hpcc_4() {
	carried "$1" $((4 << 20)) hpcc 2
}

tap_plan $((${#parts[@]} * ${#transports[@]}))
for part in "${parts[@]}"; do
	for transport in "${transports[@]}"; do
		tap_test "${part}_$transport" "part_$part" "$transport"
	done
done
tap_end
