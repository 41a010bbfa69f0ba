"""Where there is only sysfs, as on the model, an adapter is ours by its PCI id."""

from pathlib import Path

import pytest

from releases.machine import with_adapters
from support.launch import OURS, simulated, succeed

# Linux's mlx5_core_pci_table, without Connect-IB.
CONNECTX = [*range(0x1013, 0x1020), 0x1021, 0x1023, 0x1025, 0x1027, 0x2101]
BLUEFIELD = [0xA2D2, 0xA2D3, 0xA2D6, 0xA2DC, 0xA2DF]


@pytest.mark.parametrize("pci_id", CONNECTX + BLUEFIELD, ids=hex)
def test_takes_every_adapter_of_the_kernels_driver(tmp_path: Path, pci_id: int) -> None:
    devinfo = OURS.command("ibv_devinfo", "-d", "mlx5_0")
    OURS.prove(succeed(simulated([*with_adapters(tmp_path, mlx5_0=pci_id), *devinfo])).stderr)
