# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: awk -f compare.awk PRESENT RECORD
#
# Fails, and names them, if there are lines of the record that no longer hold.

{
	fact = $0
	size = sub(/ at least [0-9]+$/, "", fact) ? $NF + 0 : 0
}

FILENAME == ARGV[1] {
	added += !(fact in present)
	present[fact] = size
	next
}

fact in present && present[fact] >= size {
	added--
	next
}

{
	print "no longer true: " $0
	broken = 1
}

END {
	if (added > 0 && !broken)
		print added " lines are new: \"make abi-records\" makes them a promise"
	exit broken
}
