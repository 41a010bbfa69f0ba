"""What `cmake --install` puts where, and what the commands say of themselves."""

import re
from pathlib import Path

import pytest

from support.installation import install
from support.launch import BUILD, MLXSIM, MLXV, TESTS, Provider, succeed


@pytest.mark.parametrize(
    "prefix, sysconfdir", [("/usr", "/etc"), ("/usr/local/", "/etc"), ("/opt/x", "/opt/x/etc")]
)
def test_stages_under_destdir(tmp_path: Path, prefix: str, sysconfdir: str) -> None:
    command = ["cmake", "--install", str(BUILD), "--component", "mlxv", "--prefix", prefix]
    succeed(command, {"DESTDIR": str(tmp_path)})
    staged = (file for file in tmp_path.rglob("*") if file.is_file())
    files = {Path("/", file.relative_to(tmp_path)) for file in staged}
    config = Path(sysconfdir, "libibverbs.d/mlxv.driver")
    assert {file for file in files if not file.is_relative_to(prefix)} <= {config}
    assert {Path(prefix, "bin/mlxv"), Path(prefix, "share/man/man1/mlxv.1")} < files

    (plugin,) = re.findall(r"^driver (.*)$", (tmp_path / config.relative_to("/")).read_text(), re.M)
    table = (TESTS.parent / "kernel-abi/library.c").read_text()
    private_abis = set(re.findall(r"\{ \d+, \d+, \d+, (\d+),", table))
    assert len(private_abis) >= 5
    assert {Path(f"{plugin}-rdmav{abi}.so") for abi in private_abis} < files


def test_works_after_being_moved(tmp_path: Path) -> None:
    install(tmp_path / "before")
    install(tmp_path / "before", "mlxsim")
    commands = (tmp_path / "before").rename(tmp_path / "after") / "bin"
    moved = Provider("the moved installation", (commands / "mlxv", "run", "--"))
    moved.prove(succeed([commands / "mlxsim", "--", *moved.command("ibv_devinfo")]).stderr)
    mappings = succeed([commands / "mlxsim", "--", *moved.command("cat", "/proc/self/maps")]).stdout
    assert str(tmp_path / "after") in mappings and f"{BUILD}/" not in mappings


@pytest.mark.parametrize("command", [(MLXSIM,), (MLXV,), (MLXV, "enable"), (MLXV, "doctor")], ids=str)
def test_man_page_has_every_option(command: tuple[Path, ...]) -> None:
    page = (TESTS.parent / f"docs/man/{command[0].name}.1").read_text().replace("\\-", "-")
    options = set(re.findall(r"--[a-z][-a-z]+", succeed([*command, "--help"]).stdout))
    assert "--help" in options
    assert [name for name in options - {"--help", "--usage"} if name not in page] == []


@pytest.mark.parametrize("command", [MLXV, MLXSIM], ids=["mlxv", "mlxsim"])
def test_prints_the_version_of_the_project(command: Path) -> None:
    (version,) = re.findall(r"mlxv VERSION (\S+)", (TESTS.parent / "CMakeLists.txt").read_text())
    assert succeed([command, "--version"]).stdout == f"{command.name} {version}\n"
