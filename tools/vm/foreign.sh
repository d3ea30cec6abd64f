# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced by the host's scripts: guests of other architectures. Each is named after
# its architecture, and has Debian 12's Linux 6.1 and a /usr of its own.

# ppc64el has pages of 64 KiB, and s390x is big-endian.
declare -A triplets=([arm64]=aarch64-linux-gnu [ppc64el]=powerpc64le-linux-gnu [s390x]=s390x-linux-gnu)

foreign_packages=(bash busybox-static coreutils dash diffutils findutils grep iproute2 jq kmod mawk
	mount nftables procps sed socat util-linux
	libc6-dev libfabric-dev libjson-c-dev libnl-genl-3-dev librdmacm-dev libsmartcols-dev)

is_foreign() {
	[[ -n ${triplets[$1]-} ]]
}

# The linker would follow an absolute link out of the system.
merge_usr() {
	local dir link

	for dir in bin sbin lib lib64; do
		[[ -d $dir ]] || continue
		cp -alf "$dir" usr
		rm -r "$dir"
		ln -s "usr/$dir" "$dir"
	done
	while read -r link; do
		ln -sfr ".$(readlink "$link")" "$link"
	done < <(find usr -lname '/*' -name '*.so*')
}

# unpack_foreign ARCHITECTURE: the kernel and the programs, but for Kbuild's, which are the host's.
unpack_foreign() {
	local flavour=${1/ppc64el/powerpc64le} release

	private_apt_init "$1" bookworm
	release=$(private_apt cache depends "linux-headers-$flavour" | sed -n 's/.*Depends: linux-headers-//p')
	private_apt_unpack "${foreign_packages[@]}"
	private_apt get download -qq "linux-image-$release" "linux-headers-"{"$release","${release%-*}-common"}
	unpack_debs ./*.deb
	rm -r apt
	merge_usr
	ln -s mawk usr/bin/awk
	[[ -e boot/vmlinuz-$release ]] || mv boot/vmlinu{x,z}-"$release"
	echo "override CROSS_COMPILE = ${triplets[$1]}-" >>"usr/src/linux-headers-$release/.kernelvariables"
	echo "$1" >architecture
}

# foreign_make ARCHITECTURE ARGUMENT...: builds programs for it.
foreign_make() {
	local triplet=${triplets[$1]} system

	system=$("${top:?}/tools/vm/kernel" "$1")
	PKG_CONFIG_SYSROOT_DIR=$system PKG_CONFIG_LIBDIR=$system/usr/lib/$triplet/pkgconfig \
		make CC="$triplet-gcc --sysroot=$system" "${@:2}"
}
