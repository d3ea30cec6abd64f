# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Reads what run-programs printed, and prints "passed NAME" or "failed NAME" for
# each test. Whatever kept a test from giving a result is a failure too.
#
# Variables: label, programs (those that should have run), runner_status.
#
# KTAP nests by indenting, and a suite's result follows those of its cases. Only
# the innermost results count, unless a suite fails with no case to blame.

function fail(why) {
	print "failed " label ": " program ": " why
	failures++
}

function close_level(level) {
	if ((level in planned) && planned[level] != seen[level])
		fail("planned " planned[level] " results but gave " (seen[level] + 0))
	else if (level == 0 && seen[level] && !(level in planned))
		fail("gave no plan")
	delete planned[level]
	delete seen[level]
}

# Returns whether there were any.
function close_levels_from(first,    level, any) {
	for (level = deepest; level >= first; level--) {
		any += (level in seen)
		close_level(level)
	}
	return any
}

function end_program(status) {
	close_levels_from(0)
	if (status == "")
		fail("did not finish")
	else if (!results)
		fail("gave no result (exit status " status ")")
	else if (status != 0 && !failures)
		fail("exit status " status)
	program = ""
}

/^--- begin / {
	program = $3
	began[program] = 1
	results = failures = failures_before_suite = deepest = 0
	next
}

program == "" { next }

/^--- end / {
	end_program($NF)
	next
}

{
	match($0, /^ */)
	depth = RLENGTH
	line = substr($0, depth + 1)
	if (depth > deepest)
		deepest = depth
}

# Each KUnit suite is a document of its own.
/^K?TAP version / {
	close_levels_from(0)
	failures_before_suite = failures
}

line ~ /^1\.\.[0-9]+/ { planned[depth] = substr(line, 4) + 0 }

line ~ /^Bail out!/ { fail(line) }

line ~ /^(not )?ok( |$)/ {
	is_suite = close_levels_from(depth + 1)
	seen[depth]++
	results++
	if (line ~ /^not/ || toupper(line) ~ /# *(SKIP|TODO|XFAIL)/) {
		if (!is_suite || failures == failures_before_suite)
			fail(line)
	} else if (!is_suite) {
		print "passed " label ": " program ": " line
	}
}

END {
	if (program != "")
		end_program("")
	count = split(programs, expected, " ")
	for (i = 1; i <= count; i++) {
		program = expected[i]
		if (!(program in began))
			fail("did not run")
	}
	if (runner_status != 0)
		print "failed " label ": the guest failed (exit status " runner_status ")"
}
