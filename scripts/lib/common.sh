# What the scripts share: where things are, which packages they need, and how to build.
# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_root=$(realpath -m "${HOPD_BUILD_ROOT:-$project/build}")
PATH=$PATH:/usr/sbin:/sbin

build_packages=(
	gcc libc6-dev meson ninja-build pkg-config libdpdk-dev libjansson-dev
	libyaml-dev libarchive-dev libmicrohttpd-dev libsqlite3-dev libcurl4-openssl-dev libedit-dev
	libmnl-dev libncurses-dev libpcap-dev libsmartcols-dev libsystemd-dev zlib1g-dev
)
demo_packages=(python3 iproute2 iputils-ping traceroute procps libarchive-tools)
bench_packages=(libcmocka-dev dpdk-dev dpdk-doc python3-venv iproute2)
fuzz_packages=(clang libclang-rt-dev llvm g++ libcmocka-dev)
test_packages=(
	libcmocka-dev bgpdump clang-format clang-tidy shellcheck python3-venv curl bzip2 xz-utils zstd
	groff-base tmux openssl openvswitch-switch bird2 frr keepalived prometheus tshark tcpdump pmacct
)
# The tests run their own instances, so installing these must not start or enable their services.
declare -A services_of=(
	[openvswitch-switch]="openvswitch-switch.service ovs-record-hostname.service"
	[bird2]=bird.service
	[frr]=frr.service
	[keepalived]=keepalived.service
	[prometheus]=prometheus.service
	[pmacct]="pmacctd.service nfacctd.service sfacctd.service uacctd.service"
)

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "this needs root, and sudo is not installed"
	fi
}

# Shows a command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	echo "$output" >&2
	return 1
}

is_installed() {
	[[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

install_packages() {
	local package missing=()
	if ! command -v apt-get >/dev/null; then
		echo "This is not Debian; going on as if these were installed: $*" >&2
		return
	fi
	for package; do
		is_installed "$package" || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	echo "Installing ${missing[*]}"
	# One broken third-party source fails the update, yet the packages may well be there.
	quietly as_root apt-get update || true
	quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes \
		--no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" ||
		die "could not install the packages"
}

# The services of a package that is there already are left as they are.
install_test_packages() {
	local wanted=("${build_packages[@]}" "${demo_packages[@]}" "${test_packages[@]}")
	local package own services=()
	for package in "${!services_of[@]}"; do
		read -ra own <<<"${services_of[$package]}"
		is_installed "$package" || services+=("${own[@]}")
	done
	if [[ ! -d /run/systemd/system ]] || ! command -v apt-get >/dev/null ||
		((${#services[@]} == 0)); then
		install_packages "${wanted[@]}"
		return
	fi
	quietly as_root systemctl mask --runtime "${services[@]}"
	install_packages "${wanted[@]}"
	quietly as_root systemctl unmask --runtime "${services[@]}"
	quietly as_root systemctl disable "${services[@]}"
}

# install_python_tools VENV REQUIREMENTS [FILE-THAT-IT-INCLUDES]
install_python_tools() {
	local venv=$1
	shift
	cat "$@" | cmp -s - "$venv/requirements.txt" && return
	echo "Installing the Python tools"
	/usr/bin/python3 -m venv --clear "$venv"
	quietly "$venv/bin/pip" install --requirement "$1"
	cat "$@" >"$venv/requirements.txt"
}

# build FOLDER [MESON-OPTION...]
build() {
	local folder=$1 again=()
	shift
	[[ -e $folder/build.ninja ]] && again=(--reconfigure)
	quietly meson setup "${again[@]}" "$@" "$folder" "$project" &&
		quietly ninja -C "$folder" -j "$(nproc)" -k 0
}

# export_source FOLDER: the last commit or, outside git, all but the builds.
export_source() {
	mkdir -p "$1"
	if [[ -e $project/.git ]]; then
		git -C "$project" diff --quiet HEAD || echo "Leaving out what is not committed" >&2
		git -C "$project" archive HEAD
	else
		tar -C "$project" --create --anchored --exclude './build*' --exclude ".${build_root#"$project"}" .
	fi | tar -C "$1" --extract
}
