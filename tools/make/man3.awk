# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: kernel-doc -man HEADER... | awk -v dir=DIRECTORY -v version=VERSION -f man3.awk
#
# kernel-doc writes one stream of pages for section 9. This gives each a file in
# section 3, or 3type for a struct or an enum, and the look of a library's page.

function put(line) {
	print line >file
}

function begin_page(section) {
	section = sub(/^(struct|enum) /, "") ? "3type" : "3"
	is_type = section == "3type"
	file = dir "/" $1 "." section
	put(".TH " $1 " " section " \"\" \"xcomm " version "\" \"xcomm's manual\"")
	put(".nh\n.ad l\n.SH NAME")
}

function end_page() {
	put(".SH SEE ALSO\n.BR xcomm (7)")
	close(file)
}

/^\.TH / { next }

/^\.SH NAME/ {
	if (file)
		end_page()
	getline
	begin_page()
}

/^\.SH / {
	if (in_synopsis)
		put((is_type ? "};\n" : "") ".fi")
	in_synopsis = /SYNOPSIS/
	put(toupper($0))
	if (in_synopsis)
		put(".nf\n.B #include <xcomm/xcomm.h>\n.PP")
	next
}

# A type: its first line, and a line for each member.
in_synopsis && is_type {
	split($0, quoted, "\"")
	if (/^(struct|enum) /)
		put($0)
	else if (quoted[2] ~ /[^ ]/)
		put(quoted[2] (quoted[2] ~ /[;{]$/ ? "" : ","))
	next
}

# A function: .B "TYPE" NAME, and then .BI "PARAMETER " "PUNCTUATION" for each.
in_synopsis {
	split($0, quoted, "\"")
	if ($1 == ".B") {
		line = quoted[2] quoted[3] "("
		sub(/\* /, "*", line)
	} else {
		gsub(/^\(| $/, "", quoted[2])
		line = "        " quoted[2] quoted[4]
	}
	put("\\fB" line "\\fP")
	next
}

{
	# kernel-doc drops a function's parentheses, and leaves the marks of literal text.
	gsub(/\\fB[A-Za-z_]+\\fP/, "&()")
	gsub(/``/, "")
	gsub(/-E/, "\\-E")
	put($0)
}

END {
	if (!file)
		exit 1
	end_page()
}
