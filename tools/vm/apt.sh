# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Sourced by the host's scripts: packages of other Debian releases and
# architectures, from the host's mirror. The host's own apt learns nothing of them.

debian_mirror() {
	# shellcheck disable=SC2016 # for apt to expand
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk '$1 == "bookworm" && !found++ { print $2 } END { exit !found }' ||
		die "apt needs Debian 12's sources"
}

# private_apt_init ARCHITECTURE SUITE...: sets ./apt up, as for a system with no packages.
private_apt_init() {
	local architecture=$1 keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror suite
	shift

	mirror=$(debian_mirror)
	mkdir -p apt/{lists,archives}/partial apt/empty
	for suite; do
		echo "deb [signed-by=$keyring] $mirror $suite main"
	done >apt/sources.list
	cat >apt/apt.conf <<-EOF
		Dir::Etc::SourceList "$PWD/apt/sources.list";
		Dir::Etc::SourceParts "$PWD/apt/empty";
		Dir::Etc::Preferences "/dev/null";
		Dir::Etc::PreferencesParts "$PWD/apt/empty";
		Dir::State "$PWD/apt";
		Dir::State::status "/dev/null";
		Dir::Cache "$PWD/apt";
		Dir::Cache::pkgcache "pkgcache.bin";
		APT::Architecture "$architecture";
		#clear APT::Architectures;
		APT::Architectures { "$architecture"; };
		#clear APT::Update;
		APT::Default-Release "";
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::GzipIndexes "false";
		Debug::NoLocking "true";
	EOF
	private_apt get update -qq --error-on=any
}

# private_apt get|cache ARGUMENT...
private_apt() {
	"apt-$1" -c "$PWD/apt/apt.conf" "${@:2}"
}

# private_apt_unpack INSTALL-ARGUMENT...: unpacks packages here, with all that they need.
private_apt_unpack() {
	private_apt get install -qq -y --download-only "$@"
	unpack_debs apt/archives/*.deb
}

# Unpacking, unlike installing, leaves the host's kernel and boot loader alone.
unpack_debs() {
	local deb

	for deb; do
		dpkg -x "$deb" .
		rm "$deb"
	done
}

# relocate_programs PATH...: those of Debian 13 need a newer C library than the host's. Told where
# theirs is, they need no chroot.
relocate_programs() {
	local libraries=$PWD/usr/lib/x86_64-linux-gnu program

	command -v patchelf >/dev/null || die "patchelf is missing: run tools/install-packages guest"
	while read -r program; do
		patchelf --print-interpreter "$program" &>/dev/null || continue
		patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" "$program"
		patchelf --force-rpath --set-rpath "$libraries" "$program"
	done < <(find "$@" -type f -executable)
}
