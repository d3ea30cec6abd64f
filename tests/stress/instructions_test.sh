#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# In a guest whose clock counts instructions: an operation may cost at most 5% more
# than the table says, for both its ends together. Lower a figure that has fallen.
# shellcheck disable=SC2317 # the tests are called by name
set -u
source tests/driver/tap.sh

# The instructions, the transport, and the arguments of bench-cost. "kernel" is local without
# XCOMM_WORKER_DIRECT.
costs=(
	"894 local tag 8 1 64"
	"603 local tag 8 64 4"
	"817 local am 8 1 64"
	"435 local put 8 1 64"
	"355 local get 8 1 64"
	"360 local fadd 8 1 64"
	"27008 local tag 65536 1 4"
	"184297 local tag 1048576 1 2"
	"4345 kernel tag 8 1 64"
	"1844 kernel tag 8 64 4"
	"4929 kernel am 8 1 64"
	"14835 tcp tag 8 1 64"
	"2191 tcp tag 8 64 4"
	"4918 tcp tag 8 64 4 single"
	"28676 tcp get 8 1 64"
	"930500 tcp tag 1048576 1 2"
	"31400 rdma tag 8 1 512"
	"3144 rdma tag 8 64 32"
)

costs_no_more_than() {
	local count runs=1

	[[ $2 == local ]] || local -x BENCH_NO_DIRECT=1
	# Polling while rxe's work item waits for the CPU adds 8% each time, and never subtracts.
	[[ $2 != rdma ]] || runs=3
	count=$(while ((runs--)); do
		XCOMM_TRANSPORTS=${2/kernel/local} bench-cost "${@:3}" || echo 0
	done | sort -n | head -n 1)
	echo "$count instructions, against $1"
	((count > 0 && count * 100 <= $1 * 105))
}

tap_plan ${#costs[@]}
for row in "${costs[@]}"; do
	read -ra words <<<"$row"
	tap_test "${row#* }" costs_no_more_than "${words[@]}"
done
tap_end
