# What the scripts that run inside a chroot share. They change the system that they run on.
# shellcheck shell=bash

# shellcheck source=scripts/lib/common.sh
source scripts/lib/common.sh

[[ -d /exchange ]] || die "this is for a chroot; run a script of tests/packaging instead"

# check CLAIM COMMAND...
check() {
	quietly "${@:2}" || die "not so: $1"
	echo "ok: $1"
}

not() {
	! "$@"
}

# routes_packets FOLDER: runs the demo with the programs in it.
routes_packets() {
	local build
	build=$(mktemp -d)
	ln -s "$1" "$build/app"
	HOPD_BUILD=$build scripts/demo </dev/null
}

# systemd-analyze only warns of an unknown key.
unit_is_valid() {
	local complaints
	complaints=$(systemd-analyze verify --man=no hopd.service 2>&1) && [[ ! $complaints ]] && return
	echo "$complaints"
	return 1
}
