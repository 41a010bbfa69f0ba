"""mlxsim needs no privilege, and serves only its own user. These tests themselves need root."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from model.scenario import CLIENT, assert_clean
from support.launch import BUILD, run

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture(name="public")
def public_copy() -> Iterator[Path]:
    """The build tree may lie where another user cannot read it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        for part in ("bin", "libexec"):
            shutil.copytree(BUILD / part, folder / part, symlinks=True)
        shutil.copy(CLIENT, folder)
        yield folder


def test_works_without_privilege(public: Path) -> None:
    assert_clean(run([*AS_NOBODY, public / "bin/mlxsim", "--", public / CLIENT.name, "write"]))


def test_turns_another_user_away(public: Path) -> None:
    opener = "import os; os.open('/dev/infiniband/uverbs0', os.O_RDWR)"
    command: list[str | Path] = [public / "bin/mlxsim", "--"]
    assert run([*command, "/usr/bin/python3", "-c", opener]).returncode == 0
    result = run([*command, *AS_NOBODY, "/usr/bin/python3", "-c", opener])
    assert "Permission denied: '/dev/infiniband/uverbs0'" in result.stderr
