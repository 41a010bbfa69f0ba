# shellcheck shell=bash
# What the scripts here share. They install system-wide, so they are only for a scratch root.
set -euxo pipefail
[[ $0 == /kit/* ]] || exit 2

export DEBIAN_FRONTEND=noninteractive PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
readonly stock_file=/etc/libibverbs.d/mlx5.driver

# Prints all that both sides of a pingpong say, when started by the given words.
pingpong_log() {
	MLXV_LOG=verbose mlxsim -- "$@" /kit/pair ibv_rc_pingpong --iters=100 --chk 2>&1
}

pingpong_runs_on_ours() {
	local log
	log=$(pingpong_log "$@")
	[[ $(grep --count 'opened by mlxv' <<<"$log") == 2 ]]
}

pingpong_runs_on_stock() {
	local log
	log=$(pingpong_log)
	[[ $log != *mlxv* && $log != *Warning* ]]
}

# $1 and $2 are functions that install the package again and remove it.
enabling_outlasts_an_upgrade_but_not_removal() {
	cp "$stock_file" /kit/original
	pingpong_runs_on_stock
	pingpong_runs_on_ours mlxv run --
	mlxv enable
	pingpong_runs_on_ours
	"$1"
	pingpong_runs_on_ours
	"$2"
	cmp "$stock_file" /kit/original
	pingpong_runs_on_stock
}
