# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: awk -f shard.awk TIMES PLAN
#
# Cuts each stage of a plan, whose lines are "STAGE PROGRAM", into shards of about equal
# length. Prints "SECONDS LABEL STAGE PROGRAM..." for each.

BEGIN {
	longest_shard = 300	# seconds; a shorter one would spend too much of its time booting
	unknown = 10		# for a program that TIMES does not have
}

/^#/ { next }

FILENAME == ARGV[1] {
	recorded[$1, $2] += $3
	runs[$1, $2]++
	next
}

!planned[$0]++ {
	name = $2
	sub(/:.*/, "", name)
	if (!count[$1]++)
		stages[++nr_stages] = $1
	program[$1, count[$1]] = $2
	seconds[$1, count[$1]] = 1 + (($1, name) in runs ? recorded[$1, name] / runs[$1, name] : unknown)
	total[$1] += seconds[$1, count[$1]]
}

function longest_unplaced(stage, shard_of,    i, best) {
	for (i = 1; i <= count[stage]; i++)
		if (!(i in shard_of) && (!best || seconds[stage, i] > seconds[stage, best]))
			best = i
	return best
}

# The longest program goes to the shortest shard. Within a shard, the plan's order holds.
function cut(stage,    nr, i, s, shortest, shard_of, length_of, line) {
	nr = int(total[stage] / longest_shard) + 1
	if (nr > count[stage])
		nr = count[stage]
	while ((i = longest_unplaced(stage, shard_of))) {
		shortest = 1
		for (s = 2; s <= nr; s++)
			if (length_of[s] < length_of[shortest])
				shortest = s
		shard_of[i] = shortest
		length_of[shortest] += seconds[stage, i]
	}
	for (s = 1; s <= nr; s++) {
		line = int(length_of[s]) " " stage (nr > 1 ? "." s : "") " " stage
		for (i = 1; i <= count[stage]; i++)
			if (shard_of[i] == s)
				line = line " " program[stage, i]
		print line
	}
}

END {
	for (n = 1; n <= nr_stages; n++)
		cut(stages[n])
}
