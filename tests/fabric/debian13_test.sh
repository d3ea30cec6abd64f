#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# In a guest, after tests/fabric/fetch-debian13: Open MPI 5 and libfabric 2, as an ordinary user.
set -u
source tests/driver/tap.sh
source tests/fabric/common.sh

build=$(realpath "$LD_LIBRARY_PATH/..")
root=$build/debian13/root

# The provider is the one that Debian 12's headers built. Both Open MPIs have one ABI.
open_mpi_5() {
	carried "$1" $((2 << 20)) grows "$1" accesses_served 6 \
		xcomm run unshare --mount bash -c "$(declare -f in_root); in_root \"\$@\"" - "$root" "$build" \
		mpirun.openmpi -n 2 /build/tests/mpi-cases messages collectives windows
}

# in_root ROOT BUILD COMMAND...: in a mount namespace of its own.
in_root() {
	local dir

	for dir in /dev /proc /sys /tmp; do
		mount --rbind "$dir" "$1$dir"
	done
	mount --bind "$2" "$1/build"
	LD_LIBRARY_PATH=/build/lib FI_PROVIDER_PATH=/build/lib/libfabric \
		prlimit --memlock=$((8 << 20)) chroot --userspec=65534:65534 "$1" "${@:3}"
}

newer_headers_build_a_provider_for_the_older_libfabric() {
	FI_PROVIDER_PATH=$build/debian13/lib/libfabric carried tcp 1024 pingpong -m msg -c -I 8 -S 64
}

chmod a+rw /dev/xcomm
tap_plan 2
tap_test "open_mpi_5_rdma" open_mpi_5 rdma
tap_test newer_headers_build_a_provider_for_the_older_libfabric \
	newer_headers_build_a_provider_for_the_older_libfabric
tap_end
