# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # common.sh sets the paths
#
# Sourced by run: packs what a guest needs until it has mounted the host's root.

# Numbered, so that init loads them in the order of their dependencies.
copy_boot_modules() {
	local kernel=$1 dir=$2 index=10 modules module

	modules=$(modprobe -C /dev/null -d "$kernel" -S "$(<"$kernel/release")" --show-depends \
		-a virtio_pci virtio_console 9pnet_virtio 9p)
	while read -r module; do
		xz -dcf "$module" >"$dir/$index.ko"
		((++index))
	done < <(awk '$1 == "insmod" && !seen[$2]++ { print $2 }' <<<"$modules")
}

# make_initramfs KERNEL_DIR GUEST_DIR
make_initramfs() {
	local kernel=$1 dir=$2 busybox

	busybox=$(command -v busybox) || die "busybox is missing: run tools/install-packages guest"
	mkdir -p "$dir"/initramfs/{bin,dev,host,modules,guest}
	if [[ -e $kernel/architecture ]]; then
		busybox=$kernel/bin/busybox
		ln -s "/host$kernel/usr" "$dir/initramfs/foreign-usr"
	fi
	cp "$busybox" "$dir/initramfs/bin/busybox"
	cp "$top/tools/vm/guest/init" "$dir/job" "$dir/initramfs"
	printf '%s\n' "$top" "$cache" "$out" | sort >"$dir/initramfs/needed-paths"
	copy_boot_modules "$kernel" "$dir/initramfs/modules"
	(cd "$dir/initramfs" && find . | cpio --quiet -o -H newc -R 0:0) >"$dir/initramfs.cpio"
}
