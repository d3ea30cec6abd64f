# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced by kernel: a kernel from Debian 13's backports, with that release's compiler.

# newest_release SERIES
newest_release() {
	private_apt cache pkgnames "linux-headers-$1." |
		sed -n 's/^linux-headers-\([^-]*-amd64\)$/\1/p' | sort -V | tail -n 1 | grep . ||
		die "trixie-backports has no Linux $1"
}

# choose_programs FILE: Debian's headers name their toolchain in FILE.
choose_programs() {
	sed -i "s|^override CROSS_COMPILE = |&$PWD/usr/bin/|" "$1"
	echo "override PAHOLE = $PWD/usr/bin/pahole" >>"$1"
	ln -s "$PWD/usr/bin/x86_64-linux-gnu-as" "$(echo usr/libexec/gcc/x86_64-linux-gnu/*)/as"
}

# unpack_backport SERIES: leaves the files where the packages of Debian 12 have them.
unpack_backport() {
	local release

	private_apt_init amd64 trixie trixie-backports
	release=$(newest_release "$1")
	private_apt_unpack -t trixie-backports "linux-headers-$release"
	private_apt get download -qq "linux-binary-$release" "linux-modules-$release"
	unpack_debs ./*.deb
	rm -r apt
	mkdir boot
	mv "usr/lib/modules/$release/vmlinuz" "boot/vmlinuz-$release"
	relocate_programs usr/bin usr/libexec usr/lib/linux-kbuild-*
	choose_programs "usr/src/linux-headers-$release/.kernelvariables"
}
