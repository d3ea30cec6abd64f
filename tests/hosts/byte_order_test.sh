#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: tests/hosts/byte_order_test.sh [--serve]
#
# Each kind of operation, with every byte checked, against a guest that runs --serve.
# Only over tcp: rxe writes its checksum in the host's order, and drops the other's packets.
set -u
# shellcheck source=tests/driver/tap.sh
source "$(dirname "$0")/../driver/tap.sh"
export XCOMM_TRANSPORTS=tcp

cases=(put_lat put_bw get_bw fadd_lat "fadd_lat --size 4" tag_lat "tag_bw --scheme get"
	"tag_bw --scheme put" stream_bw am_lat am_bw)
first_port=7000
patience=120

serve() {
	local i

	for i in "${!cases[@]}"; do
		timeout $patience xcomm perf --open --listen ":$((first_port + i))" >&2 || return
	done
}

# Nothing else tells when the other guest listens.
run_case() {
	local said deadline=$((SECONDS + patience))

	# shellcheck disable=SC2086 # a list of arguments
	until said=$(xcomm perf --open "$XCOMM_TEST_LINK1_PEER:$((first_port + $1))" --verify --iters 4 \
		--wait sleep --window 2 --test ${cases[$1]} 2>&1); do
		[[ $said == *"nobody is listening"* && $SECONDS -lt $deadline ]] || { echo "$said" && return 1; }
		sleep 1
	done
}

if [[ ${1-} == --serve ]]; then
	serve
	exit
fi
tap_plan "${#cases[@]}"
for i in "${!cases[@]}"; do
	tap_test "${cases[i]}" run_case "$i"
done
tap_end
