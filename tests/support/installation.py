"""Installs and packages the build in scratch folders, and shows libibverbs one as its own."""

import re
from dataclasses import dataclass
from pathlib import Path

from support.launch import BUILD, Command, succeed

STOCK_LINE = b"driver mlx5\n"


@dataclass(frozen=True)
class Installation:
    prefix: Path

    @property
    def mlxv(self) -> Path:
        return self.prefix / "bin/mlxv"

    @property
    def standby_file(self) -> Path:
        return self.prefix / "etc/libibverbs.d/mlxv.driver"


def install(prefix: Path, component: str = "mlxv") -> Installation:
    """Naming the component also spares the manifest of an installation that the user made."""
    succeed(["cmake", "--install", BUILD, "--component", component, "--prefix", prefix])
    return Installation(prefix)


def make_packages(generator: str, folder: Path) -> dict[str, Path]:
    """Returns the file of each package. The generator is DEB or RPM."""
    succeed(["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder])
    files = folder.glob(f"*.{generator.lower()}")
    return {re.split(r"[-_]\d", file.name)[0]: file for file in files}


def configured_by(folder: Path, command: Command) -> Command:
    """The command alone sees the folder in place of the system's."""
    mount = 'mount --bind "$0" /etc/libibverbs.d && exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder, *command]
