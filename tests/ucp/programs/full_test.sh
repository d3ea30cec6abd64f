#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage, in a guest, after tests/ucp/programs/build conda:
#	[TRANSPORTS="rdma ucx..."] tests/ucp/programs/full_test.sh [PATTERN]
#
# Unmodified programs for UCX, on each transport.
set -u
source tests/ucp/programs/programs.sh

read -ra transports <<<"${TRANSPORTS:-${transports[*]}}"
tests=()
for transport in "${transports[@]}"; do
	tests+=({openmpi{4,5},mpich{,5},openshmem{4,5},perftest{,_with_rpath,_options}}" $transport"
		"openmpi4 $transport 4"
		"hello_world $transport "{-b,-w,-f,"-w -s 100000"}
		"client_server $transport "{stream,tag,am}" "{16,100000})
done
run_tests "${1-}" "${tests[@]}"
