# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The guest's ends of the virtio ports that ../qemu.sh adds.

# port NUMBER: prints the device, which the driver may not have added yet.
port() {
	until compgen -G "/dev/vport*p$1"; do
		sleep 0.05
	done
}

# ../verdict.sh reads these lines.
report() {
	echo "$*" >"$(port 3)"
}

# The console line tells verdict.sh where the log gets interesting.
fail() {
	echo "harness: $*" >/dev/kmsg
	report "failed $*"
}
