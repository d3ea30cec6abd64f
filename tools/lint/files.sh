# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced by the lint scripts, which run at the top of the checkout.

# files [PATHSPEC...]: the project's files, committed or not.
files() {
	git ls-files --cached --others --exclude-standard --deduplicate -- "$@" |
		grep -vxFf <(git ls-files --deleted) || true
}

c_files() {
	files '*.c' '*.h'
}

shell_files() {
	files | xargs awk 'FNR == 1 && (FILENAME ~ /\.sh$/ || /^#!.*sh$/) { print FILENAME }'
}
