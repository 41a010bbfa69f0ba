"""What `mlxv enable` and `mlxv disable` do to stock's file."""

import os
import stat
from pathlib import Path

import pytest

from support.installation import STOCK_LINE, Installation, install
from support.launch import MLXV, Result, run


def mlxv(program: Path, subcommand: str, config: Path, status: int = 0) -> Result:
    result = run([program, subcommand, "--config-dir", config])
    assert result.returncode == status, result.stderr
    return result


def our_line(installed: Installation) -> bytes:
    (plugin,) = installed.prefix.rglob("libmlxv-rdmav34.so")
    return f"driver {plugin.parent}/libmlxv # `mlxv disable` removes this line".encode()


@pytest.mark.parametrize(
    "before, after",
    [
        (b"driver mlx5\n", b"driver mlx5\n@\n"),
        (b"driver mlx5", b"driver mlx5\n@"),
        (b"driver mlx5\n\n\n", b"driver mlx5\n\n\n@\n"),
        (b"# caf\xe9\r\n\tdriver  mlx5 \r\n", b"# caf\xe9\r\n\tdriver  mlx5 \r\n@\n"),
        (b"\xef\xbb\xbf#\ndriver mlx5\n", b"\xef\xbb\xbf#\ndriver mlx5\n@\n"),
        (b"#driver mlxv\ndriver mlxv2\n", b"#driver mlxv\ndriver mlxv2\n@\n"),
        (b"", b"@"),
    ],
)
def test_adds_one_line_and_restores_every_byte(
    installed: Installation, config: Path, before: bytes, after: bytes
) -> None:
    file = config / "mlx5.driver"
    file.write_bytes(before)
    for subcommand, says, expected in [
        ("enable", "is now enabled", after),
        ("enable", "was already enabled", after),
        ("disable", "is now disabled", before),
        ("disable", "was not enabled", before),
    ]:
        assert says in mlxv(installed.mlxv, subcommand, config).stdout
        assert file.read_bytes() == expected.replace(b"@", our_line(installed))
    assert sorted(os.listdir(config)) == ["mlx5.driver", "mlxv.driver"]


def test_says_which_programs_stay_on_stock(installed: Installation, config: Path) -> None:
    said = mlxv(installed.mlxv, "enable", config).stdout
    assert "link libmlx5" in said and "`mlxv run`" in said


def test_keeps_later_edits(installed: Installation, config: Path) -> None:
    file = config / "mlx5.driver"
    mlxv(installed.mlxv, "enable", config)
    file.write_bytes(b"# mine\n" + file.read_bytes() + b"driver rxe\n")
    mlxv(installed.mlxv, "disable", config)
    assert file.read_bytes() == b"# mine\ndriver mlx5\ndriver rxe\n"


def test_replaces_a_line_that_is_not_last(installed: Installation, config: Path) -> None:
    file = config / "mlx5.driver"
    file.write_bytes(b"driver mlxv\ndriver /gone/libmlxv\n" + STOCK_LINE)
    mlxv(installed.mlxv, "enable", config)
    assert file.read_bytes() == STOCK_LINE + our_line(installed) + b"\n"


def test_keeps_a_link_and_the_mode(installed: Installation, config: Path, tmp_path: Path) -> None:
    real = (config / "mlx5.driver").rename(tmp_path / "real")
    (config / "mlx5.driver").symlink_to(real)
    real.chmod(0o664)
    strict = ["sh", "-c", 'umask 077 && exec "$@"', "sh"]
    assert run([*strict, installed.mlxv, "enable", "--config-dir", config]).returncode == 0
    assert (config / "mlx5.driver").is_symlink() and our_line(installed) in real.read_bytes()
    assert stat.S_IMODE(real.stat().st_mode) == 0o664


def test_has_nothing_to_do_without_stock(installed: Installation, config: Path) -> None:
    (config / "mlx5.driver").unlink()
    for subcommand in ("enable", "disable"):
        assert "Nothing to change" in mlxv(installed.mlxv, subcommand, config).stdout
    assert os.listdir(config) == ["mlxv.driver"]


def prove_refused(program: Path, config: Path, reason: str) -> None:
    before = {file: file.read_bytes() for file in config.iterdir()}
    assert reason in mlxv(program, "enable", config, status=1).stderr
    assert {file: file.read_bytes() for file in config.iterdir()} == before


def test_refuses_beside_a_backup(installed: Installation, config: Path) -> None:
    (config / "mlx5.driver~").write_bytes(STOCK_LINE)
    prove_refused(installed.mlxv, config, f"stock is also loaded by {config}/mlx5.driver~")


def test_refuses_utf_16(installed: Installation, config: Path) -> None:
    (config / "mlx5.driver").write_text("driver mlx5\n", encoding="utf-16")
    prove_refused(installed.mlxv, config, "has NUL bytes")


def test_refuses_an_empty_folder(installed: Installation, tmp_path: Path) -> None:
    prove_refused(installed.mlxv, tmp_path, "has neither mlx5.driver nor mlxv.driver")


def test_refuses_a_build_tree(config: Path) -> None:
    prove_refused(MLXV, config, "only an installed mlxv can be enabled")


def test_refuses_a_prefix_with_a_space(config: Path, tmp_path: Path) -> None:
    prove_refused(install(tmp_path / "my prefix").mlxv, config, "white space")


def test_says_who_may_change_the_file(installed: Installation, config: Path) -> None:
    (config / "mlx5.driver").chmod(0o444)
    as_user = ["unshare", "--map-user=1000"]
    result = run([*as_user, installed.mlxv, "enable", "--config-dir", config])
    assert result.returncode == 1 and "run this as root" in result.stderr


@pytest.mark.parametrize("arguments", [["enable", "now"], ["disable", "--config-dir=/no/such"]])
def test_rejects_bad_usage(config: Path, arguments: list[str]) -> None:
    result = run([MLXV, arguments[0], "--config-dir", config, *arguments[1:]])
    assert result.returncode == 2 and "--help" in result.stderr
