# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # common.sh sets the paths
#
# Sourced by run: QEMU's command line. Each add_* function extends the array $qemu.

qemu_common=(-nodefaults -no-user-config -display none -no-reboot -smp 2)
qemu_base=("$cache/qemu/usr/bin/qemu-system-x86_64" "${qemu_common[@]}")
qemu_base+=(-L "$cache/qemu/usr/share/qemu" -L "$cache/qemu/usr/share/seabios")
# The default machine computes its interrupt routing in ACPI, which takes KASAN a minute.
qemu_base+=(-machine "q35,sata=off,smbus=off")
qemu_kvm=(-accel kvm -cpu host)
# With ERMS, FSRM or FSRS the kernel copies and clears by "rep movsb" and "rep stosb", which the
# emulator runs one byte at a time. Linux 6.1 does not boot with FSRM alone.
emulated_cpu=max,la57=off,erms=off,fsrm=off,fsrs=off
qemu_tcg=(-accel "tcg,thread=multi" -cpu "$emulated_cpu")
qemu_counting=(-smp 1 -accel tcg -icount shift=0 -cpu "$emulated_cpu")

declare -A qemu_foreign=(
	[arm64]="qemu-system-aarch64 -machine virt -cpu cortex-a72"
	[ppc64el]="qemu-system-ppc64 -machine pseries,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off"
	[s390x]="qemu-system-s390x -machine s390-ccw-virtio"
)
declare -A consoles=([amd64]=ttyS0 [arm64]=ttyAMA0 [ppc64el]=hvc0 [s390x]=ttysclp0)

# An oops or a panic ends QEMU. Timer checks and calibration misfire on a busy host.
kernel_arguments="loglevel=5 oops=panic panic=-1 nokaslr"
kernel_arguments+=" no_timer_check tsc=reliable lpj=10000000 cryptomgr.notests sysrq_always_enabled"

# The emulator keeps translated code by its address, so each process would translate libc again.
kernel_arguments+=" norandmaps"

# An emulated CPU reads the host's TSC, which counts at half the BogoMIPS. Left to measure
# that on a busy host, a guest can get a clock that runs ten times too fast.
tsc_argument() {
	awk '$1 == "bogomips" { printf "tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo
}

# A guest that only counts lines gains nothing by these.
# shellcheck disable=SC2034 # for run
without_slow_checkers="kmemleak=off no_debug_objects lockdep.prove_locking=0"

# Debian 12's QEMU 7.2 keeps a stale breakpoint when the kernel patches code that the other CPU
# runs. Enabling a tracepoint then crashes the guest with "Oops: int3".
fetch_qemu() {
	say "fetching QEMU from Debian 13"
	private_apt_init amd64 trixie
	private_apt_unpack qemu-system-x86
	rm -r apt
	relocate_programs usr/bin/qemu-system-x86_64
}

# /dev/kvm can be there, as in a nested guest, and still not run a kernel.
try_kvm() {
	local kernel=$1 dir=$2

	timeout --foreground -s KILL 15 "${qemu_base[@]}" "${qemu_kvm[@]}" -m 1G \
		-serial file:console -kernel "$kernel/vmlinuz" -initrd "$dir/initramfs.cpio" \
		-append "console=ttyS0 $kernel_arguments rdinit=/bin/busybox -- echo booted" </dev/null 2>errors || true
	if grep -qs '^booted' console; then
		touch works
	else
		say "KVM did not boot a guest here, so guests will be emulated"
	fi
}

kvm_works() {
	local name

	[[ -r /dev/kvm && -w /dev/kvm ]] || return 1
	name=kvm-$(uname -nr | digest)
	cached "$name" try_kvm "$@"
	[[ -e $cache/$name/works ]]
}

# add_machine KERNEL_DIR GUEST_DIR MEMORY
add_machine() {
	local kernel=$1 dir=$2 memory=$3 image=$1/vmlinux architecture=amd64 clock=

	[[ -e $image ]] || image=$kernel/vmlinuz
	if [[ -e $kernel/architecture ]]; then
		architecture=$(<"$kernel/architecture")
		# shellcheck disable=SC2206 # a list of words
		qemu+=(${qemu_foreign[$architecture]} "${qemu_common[@]}")
	elif [[ -n $count_instructions ]]; then
		qemu+=("${qemu_base[@]}" "${qemu_counting[@]}")
	elif kvm_works "$kernel" "$dir"; then
		qemu+=("${qemu_base[@]}" "${qemu_kvm[@]}")
	else
		qemu+=("${qemu_base[@]}" "${qemu_tcg[@]}")
		clock=$(tsc_argument)
	fi
	qemu+=(-m "$memory" -serial "file:$dir/console" -device virtio-serial
		-kernel "$image" -initrd "$dir/initramfs.cpio"
		-append "console=${consoles[$architecture]} $kernel_arguments $clock"
		-virtfs "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap")
}

# add_port NUMBER BACKEND: guest/ports.sh has the other end.
add_port() {
	qemu+=(-chardev "$2,id=port$1" -device "virtserialport,chardev=port$1,nr=$1")
}

# Files never push back, so nothing is lost when a guest ends before its reader.
add_output() {
	add_port 1 "file,path=$1/stdout"
	add_port 2 "file,path=$1/stderr"
	add_port 3 "file,path=$1/report"
}

add_terminal() {
	qemu+=(-chardev "stdio,id=terminal,signal=off" -device "virtconsole,chardev=terminal,nr=0")
}

# add_links GUEST_DIR OTHER_GUEST_DIR NODE: with datagrams, either guest may start first.
add_links() {
	local dir=$1 other=$2 node=$3 link ends

	for link in 1 2; do
		ends=local.type=unix,local.path=$dir/link$link
		ends+=,remote.type=unix,remote.path=$other/link$link
		qemu+=(-netdev "dgram,id=link$link,$ends"
			-device "virtio-net,netdev=link$link,mac=52:54:00:00:0$link:0$node")
	done
	qemu+=(-global virtio-net-pci.romfile=)
	add_port 4 "pipe,path=$dir/barrier"
}
