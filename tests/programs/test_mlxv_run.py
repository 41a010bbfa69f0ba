"""Tests the ways of putting a program on our provider: `mlxv run`, and the plugin by name."""

import shutil
import signal
from pathlib import Path

import pytest

from support.launch import BUILD, MLXV, OURS, PLUGIN, STOCK, Provider, run, simulated, succeed

LIST_MAPPINGS = ("cat", "/proc/self/maps")


def prove_opens_device(provider: Provider, *command: str) -> None:
    provider.prove(succeed(simulated(provider.command(*command))).stderr)


def test_children_inherit_the_provider() -> None:
    prove_opens_device(OURS, "sh", "-c", "sh -c 'cd / && ibv_devinfo; exit'; exit")


def test_can_be_nested() -> None:
    prove_opens_device(OURS, str(MLXV), "run", "--", "ibv_devinfo")


def test_plugin_loads_by_name() -> None:
    prove_opens_device(PLUGIN, "ibv_devinfo")


def test_stock_keeps_the_device_otherwise() -> None:
    prove_opens_device(STOCK, "ibv_devinfo")


def test_keeps_ld_preload() -> None:
    mappings = succeed([*OURS.prefix, *LIST_MAPPINGS], {"LD_PRELOAD": "libresolv.so.2"}).stdout
    assert "libresolv" in mappings
    assert f"{BUILD}/lib/mlxv/" in mappings


@pytest.mark.parametrize("variable", ["RDMAV_DRIVERS", "IBV_DRIVERS"])
def test_keeps_the_users_drivers(variable: str) -> None:
    result = succeed(simulated(OURS.command("ibv_devinfo")), {variable: "/absent/libother"})
    OURS.prove(result.stderr)
    assert "couldn't load driver '/absent/libother" in result.stderr


def test_is_harmless_without_rdma() -> None:
    result = succeed([*OURS.prefix, "/bin/true"])
    assert (result.stdout, result.stderr) == ("", "")


def test_brings_no_rdma_library_into_other_programs() -> None:
    mappings = succeed([*OURS.prefix, *LIST_MAPPINGS]).stdout
    assert "libibverbs" not in mappings and "stand-in" not in mappings


def test_passes_arguments_untouched() -> None:
    arguments = ["two words", "", "$HOME", "*", "--help", "--"]
    printed = succeed([*OURS.prefix, "printf", "%s\\n", *arguments]).stdout
    assert printed.splitlines() == arguments


@pytest.mark.parametrize("status", [0, 1, 42])
def test_exit_status_is_the_commands(status: int) -> None:
    assert run([*OURS.prefix, "sh", "-c", f"exit {status}"]).returncode == status


def test_death_by_signal_is_the_commands() -> None:
    assert run([*OURS.prefix, "sh", "-c", "kill -USR1 $$"]).returncode == -signal.SIGUSR1


def test_missing_command() -> None:
    result = run([*OURS.prefix, "no-such-command"])
    assert result.returncode == 127
    assert "no-such-command" in result.stderr


def test_command_that_cannot_be_executed(tmp_path: Path) -> None:
    text = tmp_path / "text"
    text.touch()
    result = run([*OURS.prefix, text])
    assert result.returncode == 126
    assert str(text) in result.stderr


@pytest.mark.parametrize(
    "arguments", [[], ["run"], ["run", "--"], ["walk", "true"], ["run", "--fast", "true"]], ids=str
)
def test_bad_usage(arguments: list[str]) -> None:
    result = run([MLXV, *arguments])
    assert result.returncode == 2
    assert result.stdout == ""
    assert "mlxv" in result.stderr


def test_works_from_a_path_with_spaces(tmp_path: Path) -> None:
    """LD_PRELOAD is split at spaces, and has no way to quote them."""
    home = tmp_path / "two words"
    shutil.copytree(BUILD / "lib/mlxv", home / "lib/mlxv", symlinks=True)
    (home / "bin").mkdir()
    moved = Provider("a moved copy", (shutil.copy(MLXV, home / "bin"), "run", "--"))
    assert str(home) in succeed([*moved.prefix, *LIST_MAPPINGS]).stdout
    prove_opens_device(moved, "ibv_devinfo")
