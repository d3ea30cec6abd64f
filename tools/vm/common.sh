# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced by the host's scripts: where things are, and the cache's one rule.

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
cache=$(realpath -m "${XCOMM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/xcomm}")
out=$(cd "$top" && realpath -m "${O:-build}")
export top cache out

# Variables given to our make must not reach the kernel's, where O means something else.
unset MAKEFLAGS MAKELEVEL MFLAGS

# Debian keeps depmod and modprobe out of an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

# Without this, a failure inside $(...) would go unnoticed.
shopt -s inherit_errexit

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		sudo "$@"
	fi
}

# make_programs MAKE ARGUMENT...: builds in $out, one caller at a time. A warning fails it.
make_programs() {
	mkdir -p "$out"
	{
		flock 9
		"$@" -s -C "$top" -j"$(nproc)" O="$out" WERROR=1 >&2
	} 9<"$out"
}

# Prints a short name for whatever is on standard input.
digest() {
	sha256sum | cut -c 1-12
}

# A seed that changes with each commit, and stays while one is debugged.
tree_seed() {
	echo $((0x$(git -C "$top" rev-parse 'HEAD^{tree}' | cut -c 1-6) + 1))
}

# copy_checkout DIRECTORY: without its history, or anything that was built.
copy_checkout() {
	rsync -a --exclude=/.git --exclude="${out#"$top"}/" --exclude-from="$top/.gitignore" "$top/" "$1"
}

# cached NAME COMMAND...: runs COMMAND in the empty directory $cache/NAME, unless
# it has succeeded there before. Build trees record their own path, so an entry
# is marked when complete instead of being renamed into place.
cached() {
	local dir=$cache/$1
	shift

	[[ ! -e $dir/.complete ]] || return 0
	mkdir -p "$cache"
	(
		if ! flock --nonblock 9; then
			say "waiting for another process to finish $dir"
			flock 9
		fi
		[[ ! -e $dir/.complete ]] || exit 0
		rm -rf "$dir"
		mkdir "$dir"
		cd "$dir" || exit
		"$@" >&2
		touch .complete
	) 9>"$dir.lock"
}
