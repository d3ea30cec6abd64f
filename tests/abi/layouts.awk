# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# From clang's -fdump-record-layouts to a line for each struct in "wanted", and one for
# each member that is neither reserved nor opaque. With "order_only", a member has its
# number in place of its offset, and there are no sizes.

/^\*\*\*/ {
	getline
	struct = index(" " wanted " ", " " $4 " ") ? $3 " " $4 : ""
	grows = members = inside = 0
	next
}

struct == "" || !NF { next }

/\[sizeof=/ {
	split($0, number, /[^0-9]+/)
	if (!order_only)
		printf "%s: aligned to %d, %s %d\n", struct, number[3],
		       grows ? "size at least" : "size", number[2]
	next
}

{
	member = substr($0, index($0, "|") + 1)
	depth = match(member, /[^ ]/)
	member = substr(member, depth)
	# The members of an anonymous union are the struct's own. Those of a named member are not.
	if (inside && depth > inside)
		next
	inside = member ~ /\(anonymous/ ? 0 : depth
	if (!inside || $NF ~ /^__/ || (order_only && $NF == "opaque"))
		next
	if (!members++)
		grows = $NF == "size"
	printf "%s, %s: %s\n", struct, order_only ? "member " members : "offset " $1, member
}
