# shellcheck shell=bash
# Sourced by the scripts here: installs and builds what the benchmark needs, and no more.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
build=$root/build/perf

# Takes the package list of the calling script.
prepare() {
	if [[ $root == *[\ :]* ]]; then
		echo "Move $root: LD_PRELOAD cannot name a path with a space or a colon." >&2
		return 1
	fi
	"$root/tests/install-packages" "$root"/{mlx,perf}/packages.txt "$1"
	echo "==> Building in $build"
	cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING -DMLXV_BUILD_TESTS=OFF
	cmake --build "$build" --target mlxv-bench
}
