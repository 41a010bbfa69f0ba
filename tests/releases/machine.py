"""Prefixes for a command under mlxsim, which make the machine look like another."""

import re
import shutil
from pathlib import Path

from support.launch import BUILD, Command

CONNECT_IB = 0x1011


def preloading(library: Path) -> Command:
    return ["sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"', library]


OLD_KERNEL = preloading(BUILD / "tests/releases/libold-kernel.so")


def with_adapters(folder: Path, **pci_ids: int) -> Command:
    """Gives the named devices these ids, in a copy of the model's sysfs."""
    sysfs = folder / "sys"
    shutil.copytree(BUILD / "libexec/mlxsim/sys/ib", sysfs, symlinks=True)
    for name, pci_id in pci_ids.items():
        function = sysfs / "class/infiniband" / name / "device"
        alias = (function / "modalias").read_text()
        (function / "modalias").write_text(re.sub("d[0-9A-F]{8}", f"d{pci_id:08X}", alias))
        (function / "device").write_text(f"{pci_id:#x}\n")
    return ["env", f"SYSFS_PATH={sysfs}"]
