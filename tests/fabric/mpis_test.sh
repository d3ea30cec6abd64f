#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage, in a guest, after tests/fabric/fetch-mpis: tests/fabric/mpis_test.sh [PATTERN]
#
# The MPI cases under conda-forge's MPIs, with the provider that Debian 12's headers built.
# shellcheck disable=SC2317 # the tests are called by name
set -u
source tests/driver/tap.sh
source tests/fabric/common.sh

mpis=$LD_LIBRARY_PATH/../mpis

# The checkout and the cache may be in root's home, so this user may read everything.
as_a_user() {
	prlimit --memlock=$((8 << 20)) setpriv --reuid=65534 --regid=65534 --clear-groups \
		--securebits=+no_setuid_fixup --{inh,ambient}-caps=+dac_read_search env HOME=/tmp "$@"
}

# cases MPI TRANSPORT GROUP...
cases() {
	carried "$2" 4 as_a_user MPIR_CVAR_NOLOCAL=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
		timeout 300 xcomm run "$mpis/$1/bin/mpirun" -n 2 "$mpis/$1/mpi-cases" "${@:3}"
}

mapfile -t tests < <({
	printf 'cases %s messages collectives windows\n' {openmpi5,mpich4,mpich5}\ {local,rdma,tcp}
	printf 'cases %s tcp spawn\n' openmpi5 mpich4 mpich5
} | grep -E "${1-}")
chmod a+rw /dev/xcomm
tap_plan ${#tests[@]}
for test in "${tests[@]}"; do
	# shellcheck disable=SC2086 # with its arguments
	tap_test "$test" $test
done
tap_end
