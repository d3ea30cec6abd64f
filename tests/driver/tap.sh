# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced by scripts that print TAP.

tap_count=0
tap_failures=0

tap_plan() {
	echo "TAP version 13"
	echo "1..$1"
}

# tap_test NAME COMMAND...: runs COMMAND in a subshell that stops at the first error,
# and shows its output as comments. The caller must not have set -e itself, nor test
# the result: either would defeat that.
tap_test() {
	local name=$1
	shift

	(
		set -eo pipefail
		"$@"
	) 2>&1 | sed -u 's/^/# /'
	if ((PIPESTATUS[0] == 0)); then
		echo "ok $((++tap_count)) $name"
	else
		echo "not ok $((++tap_count)) $name"
		((++tap_failures))
	fi
}

# The script's last command, which gives it its exit status.
tap_end() {
	((tap_failures == 0))
}
