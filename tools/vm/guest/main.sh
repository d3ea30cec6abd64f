# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # the job, which ../run wrote, sets the rest
#
# The guest's first process, once the host's root is mounted. If it fails, the
# kernel panics and the host shows the console.
set -euo pipefail
source "$top/tools/vm/guest/ports.sh"
source "$top/tools/vm/guest/network.sh"
source "$top/tools/vm/guest/checks.sh"

cgroup=/sys/fs/cgroup/command

set_up_environment() {
	export PATH=$out/bin:$out/tests:$out/examples:$top/tools/vm/guest/bin:/usr/bin:/usr/sbin:/bin:/sbin
	export LD_LIBRARY_PATH=$out/lib HOME=/tmp XCOMM_TEST_MODULE=$modules/kernel/xcomm.ko
	export FI_PROVIDER_PATH=$out/lib/libfabric XCOMM_TEST_SEED=$seed
	[[ ! $kernel_name =~ ^(debug|kcsan)$ ]] || export XCOMM_TEST_SLOW=1
	ln -s "$kernel" /run/kernel
	echo "$top/tools/vm/guest/bin/modprobe" >/proc/sys/kernel/modprobe
	# The serial console is slow, so the boot was quiet.
	echo 7 >/proc/sys/kernel/printk
	cd "$top"
}

load_module() {
	local depends

	depends=$(modinfo -F depends "$XCOMM_TEST_MODULE")
	# shellcheck disable=SC2086 # a list of names
	[[ -z $depends ]] || modprobe -a ${depends//,/ }
	insmod "$XCOMM_TEST_MODULE"
	read -r module_text </sys/module/xcomm/sections/.text
}

# Returns when the other guest has got as far, or has gone.
barrier() {
	((node)) || return 0
	echo >&8
	read -r <&8
}

run_shell() {
	local rows columns

	read -r TERM rows columns <<<"$terminal"
	stty -F /dev/hvc0 rows "$rows" columns "$columns"
	TERM=$TERM PS1="$kernel_name-$rdma:\\w# " exec setsid --ctty --wait bash --norc <>/dev/hvc0 >&0 2>&0
}

run_in_cgroup() {
	echo 0 >"$cgroup/cgroup.procs"
	[[ -z $terminal ]] || run_shell
	exec "${command[@]}" </dev/null >/run/stdout 2>/run/stderr
}

# What the command left running would hold the module and the output open.
end_leftovers() {
	echo 1 >"$cgroup/cgroup.kill"
	while [[ $(<"$cgroup/cgroup.events") == *"populated 1"* ]]; do
		sleep 0.05
	done
}

# A port opens only once, so programs get pipes, which /dev/stderr can open again.
run_command() {
	local status=0 relays=()

	if [[ -z $terminal ]]; then
		mkfifo /run/stdout /run/stderr
		cat /run/stdout >"$(port 1)" &
		relays+=($!)
		cat /run/stderr >"$(port 2)" &
		relays+=($!)
	fi
	(run_in_cgroup 8>&-) || status=$?
	report "status $status"
	barrier
	end_leftovers
	((${#relays[@]} == 0)) || wait "${relays[@]}"
}

# The kernel keeps, and adds up, the counts of a module that was unloaded (gcov_persist).
# Their files claim to be empty, which tar would believe.
send_line_counts() {
	cp -r "/sys/kernel/debug/gcov$modules/kernel" /run/counts
	tar -C /run/counts --exclude='*.gcno' -cf "$(port 5)" .
}

set_up_environment
set_up_network
if ((node)); then
	set_up_peer_links
	exec 8<>"$(port 4)"
fi
insmod "$modules/tests/exporter/xcomm_exporter.ko"
load_module
mkdir "$cgroup"
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
barrier
if ((timeout)); then
	watch_for_hang &
	watchdog=$!
fi
run_command
unload_module
((timeout == 0)) || kill "$watchdog"
[[ -z $coverage ]] || send_line_counts
[[ $kernel_name != debug || -z $leak_check ]] || check_leaks
power-off
