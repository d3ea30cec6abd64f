# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced, in a guest, by the scripts that run unmodified programs over the provider.

# shellcheck disable=SC2034 # for those scripts
transports=(local rdma tcp)
pingpong_port=47592

# A guest has only root and two CPUs, and is slow to load the components that are of no use here.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
export OMPI_MCA_coll=basic,tuned,libnbc,self
export HWLOC_PLUGINS_PATH=/nonexistent HWLOC_COMPONENTS=-x86 PMIX_MCA_gds=hash

# libfabric's verbs provider reads all of this twice in every process, which takes seconds.
mountpoint -q /proc/kallsyms || mount --bind /dev/null /proc/kallsyms

# Open MPI refuses the name that a guest boots with, and tells machines apart by theirs.
[[ $HOSTNAME != "(none)" ]] || hostname "guest${XCOMM_TEST_LINK1_ADDR:+-${XCOMM_TEST_LINK1_ADDR##*.}}"

# counter TRANSPORT NAME
counter() {
	xcomm stats --json | jq ".$1.$2"
}

# grows TRANSPORT COUNTER AMOUNT COMMAND...: COMMAND must raise the counter by that at least.
grows() {
	local before after

	before=$(counter "$1" "$2")
	"${@:4}"
	after=$(counter "$1" "$2")
	echo "$1 $2: $((after - before))"
	((after - before >= $3))
}

# carried TRANSPORT BYTES COMMAND...: runs COMMAND on one transport, which must carry the bytes.
carried() {
	XCOMM_TRANSPORTS=$1 grows "$1" bytes_received "${@:2}"
}

# mpi RANKS [OPTION...] PROGRAM [ARGUMENT...]
mpi() {
	xcomm run mpirun -n "$@"
}

# Only the windows make a target's CPU serve accesses: at least rank 1's six atomics. Within
# a host their initiator does them.
# carried_windows TRANSPORT COMMAND...
carried_windows() {
	local counter=accesses_served

	[[ $1 != local ]] || counter=bytes_one_sided
	grows "$1" "$counter" 6 "${@:2}"
}

# mpi_cases TRANSPORT RANKS [OPTION...]
mpi_cases() {
	carried "$1" $((2 << 20)) carried_windows "$1" \
		mpi "${@:2}" "$(command -v mpi-cases)" messages collectives windows
}

# mpirun's own status is the dead rank's.
mpi_dead_rank() {
	local output

	output=$(mpi 2 --enable-recovery "$(command -v mpi-cases)" failures 2>&1) || true
	echo "$output"
	[[ $output == *"passed: a_dead_rank_gives_errors"* ]]
}

# pingpong OPTION...
pingpong() {
	local command=(env FI_PROVIDER=xcomm fi_pingpong -p xcomm -e rdm "$@") server

	"${command[@]}" -B "$pingpong_port" >/dev/null &
	server=$!
	until [[ -n $(ss -Hltn "sport = $pingpong_port") ]]; do
		kill -0 "$server"
		sleep 0.05
	done
	"${command[@]}" -P "$pingpong_port" "$XCOMM_TEST_ADDR"
	wait "$server"
}
