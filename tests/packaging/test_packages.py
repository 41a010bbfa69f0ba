"""What the packages hold, and what they say of themselves."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pytest

from support.installation import make_packages
from support.launch import succeed

SYMBOLS_SUFFIX = {"DEB": "-dbgsym", "RPM": "-debuginfo"}

Packages = Callable[[str], dict[str, Path]]


@pytest.fixture(scope="module")
def packages(tmp_path_factory: pytest.TempPathFactory) -> Packages:
    return cache(lambda generator: make_packages(generator, tmp_path_factory.mktemp(generator)))


def unpack(package: Path, folder: Path) -> list[Path]:
    """Returns the regular files."""
    if package.suffix == ".deb":
        succeed(["dpkg-deb", "--extract", package, folder])
    else:
        succeed(["bsdtar", "-xf", package, "-C", folder])
    return [file for file in folder.rglob("*") if file.is_file() and not file.is_symlink()]


def sections(file: Path) -> set[str]:
    return set(re.findall(r"\] (\.\S+)", succeed(["readelf", "--sections", "-W", file]).stdout))


@pytest.mark.parametrize("name", ["mlxv", "mlxsim"])
@pytest.mark.parametrize("generator", ["DEB", pytest.param("RPM", marks=pytest.mark.long)])
def test_binaries_are_stripped_and_their_symbols_apart(
    packages: Packages, tmp_path: Path, generator: str, name: str
) -> None:
    files = unpack(packages(generator)[name], tmp_path)
    binaries = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    assert tmp_path / "usr/bin" / name in binaries and len(binaries) >= 3

    unpack(packages(generator)[name + SYMBOLS_SUFFIX[generator]], tmp_path)
    for binary in binaries:
        assert not {".debug_info", ".symtab"} & sections(binary), binary
        notes = succeed(["readelf", "--notes", binary]).stdout
        ((head, rest),) = re.findall(r"Build ID: (\w\w)(\w+)", notes)
        symbols = tmp_path / f"usr/lib/debug/.build-id/{head}/{rest}.debug"
        assert {".debug_info", ".symtab"} <= sections(symbols), binary


def test_the_deb_claims_the_size_that_it_has(packages: Packages, tmp_path: Path) -> None:
    package = packages("DEB")["mlxv"]
    size = sum(file.stat().st_size for file in unpack(package, tmp_path))
    claim = 1024 * int(succeed(["dpkg-deb", "--field", package, "Installed-Size"]).stdout)
    assert size <= claim < 1.1 * size


@pytest.mark.long
def test_rpms_require_no_program_but_a_shell(packages: Packages) -> None:
    requirements = succeed(["rpm", "--query", "--requires", "-p", *packages("RPM").values()]).stdout
    assert set(re.findall(r"^/.*", requirements, re.M)) == {"/bin/sh", "/bin/bash"}


def test_debs_neither_stand_for_libmlx5_nor_hold_libibverbs_back(
    packages: Packages, tmp_path: Path
) -> None:
    debs = packages("DEB")
    control = tmp_path / "control"
    succeed(["dpkg-deb", "--control", debs["mlxv"], control])
    fields = (control / "control").read_text()
    assert not re.search(r"^(Provides|Conflicts|Breaks|Replaces):", fields, re.M)
    assert set(re.findall(r"libibverbs1 \((\S+)", fields)) == {">="}
    assert not {"shlibs", "symbols", "conffiles"} & {file.name for file in control.iterdir()}

    contents = {name: succeed(["dpkg-deb", "-c", deb]).stdout for name, deb in debs.items()}
    assert "/mlxv/libmlx5.so.1 " in contents["mlxv"] and "bin/mlxsim" not in contents["mlxv"]
    assert "bin/mlxsim\n" in contents["mlxsim"] and "libmlxv" not in contents["mlxsim"]
