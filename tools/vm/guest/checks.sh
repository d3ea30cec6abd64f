# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # the job sets the rest
#
# What the guest itself looks for: a hang, a module that stays, and leaks.

# kmemleak ignores objects younger than this.
kmemleak_minimum_age=5

# sysrq leaves out interruptible sleepers, such as a program that waits for a completion.
log_command_stacks() {
	local thread

	while read -r thread; do
		echo "$(<"/proc/$thread/comm") ($thread):"
		cat "/proc/$thread/stack"
	done <"$cgroup/cgroup.threads" >/dev/console
}

watch_for_hang() {
	sleep "$timeout"
	fail "it hung: not finished after $timeout seconds"
	log_command_stacks || true
	echo w >/proc/sysrq-trigger
	echo l >/proc/sysrq-trigger
	power-off
}

# A test may have unloaded it already.
unload_module() {
	local error

	[[ -d /sys/module/xcomm ]] || return 0
	error=$(rmmod xcomm 2>&1) || fail "xcomm did not unload: $error"
}

# Loaded at its old address, the module gives the backtraces their names back.
restore_symbols() {
	insmod "$XCOMM_TEST_MODULE" || return 0
	[[ $(</sys/module/xcomm/sections/.text) == "$module_text" ]] || rmmod xcomm
}

# An object is reported by the second scan that finds it unchanged and unreferenced.
check_leaks() {
	local kmemleak=/sys/kernel/debug/kmemleak leaks

	sleep "$kmemleak_minimum_age" &
	echo scan >"$kmemleak"
	wait $!
	echo scan >"$kmemleak"
	leaks=$(grep -c '^unreferenced object' "$kmemleak") || return 0
	fail "kmemleak found a leak of $leaks objects; xcomm's .text was at $module_text"
	restore_symbols
	# The console is slow, so it gets only the first object from each place.
	awk '/^unreferenced object/ { show() } { report = report $0 "\n" } /\+0x/ { place = place $0 }
		function show() { if (!seen[place]++) printf "%s", report; report = place = "" }
		END { show() }' "$kmemleak" >/dev/console
}
