# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced, in a guest, after tests/ucp/programs/build. Each function whose first argument is a
# transport runs a program that was built for UCX on that transport, as an ordinary user, and
# checks xcomm's counters. The transport "ucx" stands for UCX's own library over TCP, which tells
# whose fault a failure is.
source tests/driver/tap.sh
source tests/fabric/common.sh

programs=$LD_LIBRARY_PATH/../ucp-programs
mpis=$LD_LIBRARY_PATH/../mpis
port=13337
# How the examples' receivers show it.
message=^ABCDEFGHIJKLMNO

export MPIR_CVAR_NOLOCAL=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export SHMEM_SYMMETRIC_SIZE=16M

# With the usual limit on locked memory. The checkout may be in root's home, hence the capability.
unprivileged=(prlimit --memlock=$((8 << 20)) setpriv --reuid=65534 --regid=65534 --clear-groups
	--securebits=+no_setuid_fixup "--"{inh,ambient}-caps=+dac_read_search env -C /tmp timeout 200)

become() {
	[[ $XCOMM_TRANSPORTS == ucx ]] || exec "${unprivileged[@]}" xcomm run --ucx "$@"
	eval "$(xcomm run --ucx --env | grep -v ' LD_')"
	UCX_TLS=tcp,self exec "${unprivileged[@]}" "$@"
}

launch() {
	(become "$@")
}

# counted TRANSPORT COUNTER AMOUNT COMMAND...
counted() {
	export XCOMM_TRANSPORTS=$1
	if [[ $1 == ucx ]]; then "${@:4}"; else grows "$@"; fi
}

# accessed TRANSPORT COMMAND...: xcomm must have done puts, gets or atomics for COMMAND.
accessed() {
	if [[ $1 == tcp ]]; then
		counted "$1" accesses_served 6 "${@:2}"
	else
		counted "$1" bytes_one_sided 64 "${@:2}"
	fi
}

# mpi_job TRANSPORT LAUNCHER... PROGRAM
mpi_job() {
	counted "$1" bytes_received $((2 << 20)) accessed "$1" launch "${@:2}" messages collectives windows
}

openmpi4() {
	mpi_job "$1" mpirun.openmpi -n "${2:-2}" "$(command -v mpi-cases)"
}

openmpi5() {
	mpi_job "$1" "$mpis/openmpi5/bin/mpirun" -n 2 "$mpis/openmpi5/mpi-cases"
}

mpich() {
	mpi_job "$1" mpiexec.hydra -launcher fork -hosts 127.0.0.1 -n 2 "$programs/mpich-cases"
}

mpich5() {
	mpi_job "$1" "$mpis/mpich5/bin/mpirun" -n 2 "$mpis/mpich5/mpi-cases"
}

openshmem4() {
	accessed "$1" launch oshrun -n 2 "$programs/shmem-cases"
}

openshmem5() {
	accessed "$1" launch "$mpis/openmpi5/bin/mpirun" -n 2 "$programs/shmem5-cases"
}

# timeout passes the signal on.
end_server() {
	kill "$server" 2>/dev/null || true
	wait "$server" 2>/dev/null || true
}

# start_server COMMAND...: sets $server, whose output goes to $said.
start_server() {
	said=$(mktemp)
	become stdbuf -oL "$@" &>"$said" &
	server=$!
	trap 'end_server; cut -c 1-150 "$said"' EXIT
	until [[ -n $(ss -Hltn "sport = $port") ]] || grep -q 'is listening' "$said"; do
		kill -0 "$server"
		sleep 0.05
	done
}

# both_ends TEXT HOST-OPTION COMMAND...: a server and its client, which must both succeed. One of
# them must print TEXT.
both_ends() {
	start_server "${@:3}" -p "$port"
	launch "${@:3}" -p "$port" ${2:+"$2"} "$XCOMM_TEST_ADDR" | tee "$said.client" | cut -c 1-150
	wait "$server"
	grep -q "$1" "$said" "$said.client"
}

# hello_world TRANSPORT OPTION...
hello_world() {
	counted "$1" messages_received 2 both_ends "$message" -n "$programs/ucp_hello_world" "${@:2}"
}

# This server never ends by itself.
call_server() {
	start_server "$programs/ucp_client_server" -p "$port" "$@"
	launch "$programs/ucp_client_server" -p "$port" -a "$XCOMM_TEST_ADDR" "$@" >/dev/null
	grep -q "$message" "$said"
}

# client_server TRANSPORT stream|tag|am BYTES
client_server() {
	counted "$1" bytes_received "$3" call_server -c "$2" -s "$3"
}

# perftest_batch PROGRAM LINES: each line is one test's options. The last must give a figure.
perftest_batch() {
	local batch=/tmp/batch.$port

	awk '{ print "test" NR, $0, "-n 20 -w 2" }' <<<"$2" >"$batch"
	both_ends "^ *test$(wc -l <"$batch")[, ]" '' "$1" -f -v -b "$batch"
}

# ucp_tests PROGRAM
ucp_tests() {
	{ "$1" -h 2>&1 || true; } | awk '$2 == "-" && $3 == "UCP" { print "-t", $1 }' | grep .
}

# perftest TRANSPORT [PROGRAM]: every test that it has, with its default of 8 bytes.
perftest() {
	local program=${2:-ucx_perftest} tests

	tests=$(ucp_tests "$program")
	counted "$1" messages_received 200 accessed "$1" perftest_batch "$program" "$tests"
}

perftest_with_rpath() {
	perftest "$1" "$mpis/openmpi5/bin/ucx_perftest"
}

perftest_options() {
	counted "$1" bytes_received $((16 << 20)) perftest_batch ucx_perftest "$(
		printf -- '-t %s -s 300000\n' tag_bw tag_sync_lat stream_bw ucp_am_bw ucp_put_bw ucp_get
		printf -- '-t tag_lat %s\n' -C -U -e '-M multi' '-I -E sleep' '-D iov,iov -s 16,48,40000'
		printf -- '-t %s\n' 'stream_lat -r recv_data' 'ucp_am_lat -H 64' 'ucp_put_bw -B' \
			'tag_bw -z -s 100000' 'ucp_fadd -s 4'
	)"
}

# run_tests PATTERN TEST...: those that match. Each is a function above with its arguments.
run_tests() {
	local test tests

	mapfile -t tests < <(printf '%s\n' "${@:2}" | grep -E -e "$1")
	chmod a+rw /dev/xcomm
	tap_plan ${#tests[@]}
	for test in "${tests[@]}"; do
		# The last one may linger in TIME_WAIT.
		((++port))
		# shellcheck disable=SC2086 # with its arguments
		tap_test "$test" $test
	done
	tap_end
}
