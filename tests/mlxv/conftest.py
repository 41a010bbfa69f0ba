"""An installation, and a configuration folder as Debian's and our packages together leave it."""

import shutil
from pathlib import Path

import pytest

from support.installation import STOCK_LINE, Installation, install


@pytest.fixture(scope="session")
def installed(tmp_path_factory: pytest.TempPathFactory) -> Installation:
    return install(tmp_path_factory.mktemp("prefix"))


@pytest.fixture
def config(installed: Installation, tmp_path: Path) -> Path:
    folder = tmp_path / "libibverbs.d"
    folder.mkdir()
    (folder / "mlx5.driver").write_bytes(STOCK_LINE)
    shutil.copy(installed.standby_file, folder)
    return folder
