# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced by run: judges a guest that has ended, from its console and its report.
# The report has a line "status N" for the command, "failed WHY" for each of the
# guest's own findings, and "end" if the guest meant to power off.

kernel_complaint='\] (WARNING: |BUG: |kernel BUG at |Oops|UBSAN: |Kernel panic|watchdog: BUG: '
kernel_complaint+='|general protection fault|INFO: (task .* blocked|trying to register)'
kernel_complaint+='|rcu: INFO: .*stall|unreferenced object |-+\[ cut here \])'

# From shortly before the first complaint, or else the end.
show_console() {
	local console=$1 first

	first=$(grep -a -n -m 1 -E "$kernel_complaint|\] harness: " "$console" | cut -d : -f 1) || true
	if [[ -n $first ]]; then
		sed -n "$((first > 5 ? first - 5 : 1)),+250p" "$console"
	else
		tail -n 40 "$console"
	fi | tr -d '\r' >&2
}

findings() {
	local dir=$1

	sed -n 's/^failed //p' "$dir/report"
	grep -a -m 1 -E "$kernel_complaint" "$dir/console" | tr -d '\r' |
		sed 's/^[^]]*\]/the kernel reported:/' || true
	grep -qx end "$dir/report" || echo "it crashed, froze or did not boot"
}

# verdict GUEST_DIR: returns the command's status, or 125 if the guest failed.
verdict() {
	local dir=$1 found finding log status

	found=$(findings "$dir")
	if [[ -z $found ]]; then
		status=$(sed -n 's/^status //p' "$dir/report")
		return "${status:-0}"
	fi
	show_console "$dir/console"
	while read -r finding; do
		say "the ${dir##*/} failed: $finding"
	done <<<"$found"
	mkdir -p "${out:?}/logs"
	log=$out/logs/${dir##*/}-console-$$.log
	cp "$dir/console" "$log"
	say "its whole console is in $log"
	return 125
}
