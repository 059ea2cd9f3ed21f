# Debian chroots for the checks beside this file. Each is made once and kept. A run writes to an
# overlay, so the next one starts clean again.
# shellcheck shell=bash

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/common.sh"

chroots=${HOPD_CHROOTS:-/var/cache/hopd-chroots}

if ((EUID != 0)); then
	as_root env HOPD_CHROOTS="$chroots" HOPD_MIRROR="${HOPD_MIRROR:-}" "$0" "$@"
	exit
fi

debian_mirror() {
	# shellcheck disable=SC2016 # apt expands this
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# have_chroot NAME SUITE ARCHITECTURES PACKAGE...: makes it anew when any of these has changed.
have_chroot() {
	local root=$chroots/$1 suite=$2 architectures=$3 recipe="${*:2}" mirror
	shift 3
	[[ -e $root.recipe && $(<"$root.recipe") == "$recipe" ]] && return

	install_packages mmdebstrap debian-archive-keyring
	mirror=${HOPD_MIRROR:-$(debian_mirror)}
	[[ $mirror ]] || die "apt knows no Debian mirror; set HOPD_MIRROR"
	echo "Making $root"
	rm -rf --one-file-system "$root" "$root.recipe"
	mkdir -p "$chroots"
	quietly unshare --mount mmdebstrap --variant=apt --architectures="$architectures" \
		--include="ca-certificates $*" --dpkgopt=force-unsafe-io --skip=cleanup/apt/lists \
		--aptopt='APT::Install-Recommends "false";' \
		--aptopt="$(apt-config dump | grep -E '^Acquire::(Check-|https?::Proxy)' || echo '#')" \
		"$suite" "$root" "deb $mirror $suite main" || die "could not make the chroot"
	echo "$recipe" >"$root.recipe"
}

# Runs in mount and PID namespaces of its own, so no mount or process is left, however it ends.
enter_chroot() {
	local base=$1 run=$2 root=$2/root file
	shift 2
	mount -t overlay -o "lowerdir=$base,upperdir=$run/changes,workdir=$run/work" overlay "$root"
	mount -t proc proc "$root/proc"
	mount -t sysfs -o ro sysfs "$root/sys"
	mount -t tmpfs -o mode=755 tmpfs "$root/run"
	mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
	mount -t tmpfs tmpfs "$root/dev/shm"
	mkdir -p "$root/dev/net"
	mknod -m 666 "$root/dev/net/tun" c 10 200
	if [[ -d $project/../shared/data ]]; then
		mkdir -p "$root/src/shared/data"
		mount --bind -o ro "$project/../shared/data" "$root/src/shared/data"
	fi
	# apt and pip reach their mirrors as they do outside.
	for file in /etc/{hosts,resolv.conf,pip.conf,ssl/certs/ca-certificates.crt}; do
		[[ ! -e $file ]] || cp --remove-destination "$file" "$root$file"
	done
	exec env -i PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 \
		"$(command -v chroot)" "$root" env --chdir=/src/hopd "$@"
}

# in_chroot NAME COMMAND...: runs it in /src/hopd, a copy of the last commit. What it finds in
# /exchange, and leaves there, is in $exchange outside.
in_chroot() {
	local base=$chroots/$1 run
	shift
	run=$(mktemp -d "$scratch/run.XXXXXX")
	mkdir "$run"/{changes,work,root}
	export_source "$run/changes/src/hopd"
	cp -r "$exchange" "$run/changes/exchange"
	project=$project unshare --mount --pid --fork --kill-child \
		bash -ec "$(declare -f enter_chroot)"'; enter_chroot "$@"' - "$base" "$run" "$@"
	cp -rT "$run/changes/exchange" "$exchange"
}

mkdir -p "$chroots"
scratch=$(mktemp -d "$chroots/scratch.XXXXXX")
trap 'rm -rf --one-file-system "$scratch"' EXIT
exchange=$scratch/exchange
mkdir "$exchange"
