# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # common.sh sets the paths
#
# A Debian 12 system in the cache, with what xcomm's packages need and no xcomm.

root_packages=(dkms gcc libc6-dev libelf1 openssl systemd udev pkgconf libfabric-bin libnl-genl-3-200
	libjson-c5)

# Of the kernel's modules it gets only RDMA's, since depmod is slow in an emulated guest.
make_root() {
	local kernel=$1 modules

	say "making a Debian 12 system, once"
	debootstrap --variant=minbase --include="$(IFS=, && echo "${root_packages[*]}")" \
		bookworm root "$(debian_mirror)" >debootstrap.log
	rm root/var/cache/apt/archives/*.deb
	modules=lib/modules/$(<"$kernel/release")
	mkdir -p "root/$modules" "root$cache"
	cp -r "$kernel/$modules"/{modules.{order,builtin*},kernel/drivers/infiniband/core} "root/$modules"
	ln -s "$kernel/build" "root/$modules/build"
	depmod -b root "${modules##*/}"
}

# cached_root KERNEL_DIR: prints its directory.
cached_root() {
	local name

	name=root-$(cat "$1/release" - <<<"${root_packages[*]}" | digest)
	cached "$name" make_root "$1"
	echo "$cache/$name/root"
}

fetch_dkms() {
	say "fetching the DKMS of $1, once"
	private_apt_init amd64 "$1"
	private_apt get download -qq dkms
	mv dkms_*.deb dkms.deb
	rm -r apt
}

# cached_dkms SUITE: prints the path of its package. It is all scripts, so Debian 12 runs it.
cached_dkms() {
	cached "dkms-$1" fetch_dkms "$1"
	echo "$cache/dkms-$1/dkms.deb"
}

# in_root COMMAND...: with nothing of the caller's environment.
in_root() {
	chroot "$root" env -i PATH=/usr/local/bin:/usr/bin:/usr/sbin \
		DEBIAN_FRONTEND=noninteractive SYSTEMD_IGNORE_CHROOT=1 "$@"
}
