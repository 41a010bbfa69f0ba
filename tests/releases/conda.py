"""The releases of rdma-core that conda-forge has built, each installed once into the build tree."""

import shutil
from pathlib import Path

import pytest

from support.launch import BUILD, LONG_HANG_SECONDS, succeed

# At least one of each row in kernel-abi/library.c that conda-forge has, and both ends of some.
RELEASES = (53, 56, 57, 59, 63, 64, 65)


def installed(package: str, prefix: Path) -> Path:
    done = prefix / "installed"
    if done.exists():
        return prefix
    if not shutil.which("micromamba"):
        pytest.fail(f"this test gets {package} from conda-forge; put micromamba on PATH", False)
    shutil.rmtree(prefix, ignore_errors=True)
    create = ["micromamba", "create", "--yes", "--override-channels", "--channel=conda-forge"]
    succeed([*create, "--prefix", prefix, package], seconds=LONG_HANG_SECONDS)
    done.touch()
    return prefix


def prefix_of(release: int) -> Path:
    return installed(f"rdma-core={release}", BUILD / f"tests/releases/rdma-core-{release}")
