"""The subnet that OpenSM sets up in the guest, as verbs, the port and the SA each describe it."""

import re

import pytest

from kernel.guest import ADDRESSES, PROGRAMS, VERBS_TESTS, Guest
from support.launch import PROVIDERS, STOCK, TESTS, Provider

OPENSM_CONFIG = dict(
    re.findall(r"^(\w+) (\S+)$", (TESTS / "../mlx/model/vm/guest/opensm.conf").read_text(), re.M)
)
VL_CAP_CODES = {"VL0": "1", "VL0-1": "2", "VL0-3": "3", "VL0-7": "4", "VL0-14": "5"}

# ibv_devinfo's name for each field of ibv_query_port, and PortInfo's.
SHARED_FIELDS = {
    "port_lid": "Lid",
    "port_lmc": "LMC",
    "sm_lid": "SMLid",
    "sm_sl": "SMSL",
    "max_vl_num": "VLCap",
    "init_type_reply": "InitReply",
}

each_device = pytest.mark.parametrize("device", ADDRESSES)
each_provider = pytest.mark.parametrize("provider", PROVIDERS, ids=str)


def query_port(guest: Guest, provider: Provider, device: str) -> dict[str, int]:
    output = guest.succeed(provider.command("ibv_devinfo", "-v", "-d", device))
    provider.prove(output)
    # A code is printed as "MEANING (CODE)".
    fields = dict(re.findall(r"^\t+(\w+):\t+(?:\S+ \()?(\w+)\)?$", output, re.MULTILINE))
    return {port_info: int(fields[verbs], 0) for verbs, port_info in SHARED_FIELDS.items()}


def lid_of(guest: Guest, device: str) -> str:
    return str(query_port(guest, STOCK, device)["Lid"])


def port_info(guest: Guest, *query: str) -> dict[str, int]:
    fields = re.findall(r"(\w+):\.+(\S+)$", guest.succeed(query), re.MULTILINE)
    codes = {name: VL_CAP_CODES.get(value, value) for name, value in fields}
    return {name: int(code, 0) for name, code in codes.items() if re.fullmatch(r"0x\w+|\d+", code)}


def expect_agreement(guest: Guest, provider: Provider, device: str) -> dict[str, int]:
    verbs = query_port(guest, provider, device)
    port = port_info(guest, "smpquery", "portinfo", str(verbs["Lid"]))
    record = port_info(guest, "saquery", "PIR", str(verbs["Lid"]))
    assert verbs.items() <= port.items()
    assert record == port
    return port


@each_device
def test_opensm_has_set_the_port(guest: Guest, device: str) -> None:
    port = port_info(guest, "smpquery", "portinfo", lid_of(guest, device))
    for field, option in {
        "LMC": "lmc",
        "ProtectBits": "m_key_protection_level",
        "SMSL": "sm_sl",
        "LocalPhysErr": "local_phy_errors_threshold",
        "OverrunErr": "overrun_errors_threshold",
    }.items():
        assert port[field] == int(OPENSM_CONFIG[option]) > 0, field
    assert port["Lid"] % 2 ** port["LMC"] == 0
    assert port["SMLid"] == int(lid_of(guest, "mlx5_0"))


@each_device
@each_provider
def test_verbs_the_port_and_the_sa_agree(guest: Guest, provider: Provider, device: str) -> None:
    expect_agreement(guest, provider, device)


def test_they_agree_on_a_new_init_type(guest: Guest) -> None:
    lid = lid_of(guest, "mlx5_1")
    guest.succeed([PROGRAMS / "set-init-type", lid, OPENSM_CONFIG["m_key"], "5"])
    # SIGHUP makes OpenSM read every port again.
    script = 'kill -HUP $(pidof opensm); until saquery PIR "$0" | grep "InitReply.*5$"; do :; done'
    guest.succeed(["sh", "-c", script, lid])
    for provider in PROVIDERS:
        assert expect_agreement(guest, provider, "mlx5_1")["InitReply"] == 5


def test_a_change_needs_the_m_key(guest: Guest) -> None:
    lid = lid_of(guest, "mlx5_1")
    before = port_info(guest, "smpquery", "portinfo", lid)
    assert guest.run([PROGRAMS / "set-init-type", lid, "1", "3"]).status != 0
    after = port_info(guest, "smpquery", "portinfo", lid)
    assert after.pop("MkeyViolations") > before.pop("MkeyViolations")
    assert after == before


@each_provider
@pytest.mark.parametrize("source, target", [("mlx5_0", "mlx5_1"), ("mlx5_1", "mlx5_0")])
def test_traffic_between_all_lids(
    guest: Guest, provider: Provider, source: str, target: str
) -> None:
    """These cases check slid and dlid_path_bits for every pair of LIDs, and sl for every level."""
    assert all(query_port(guest, STOCK, device)["LMC"] > 0 for device in ADDRESSES)
    options = ["--provider", provider.name, "--device", source, "--peer", target, "--quick"]
    guest.succeed([*provider.prefix, VERBS_TESTS, *options, "infiniband/a_datagram_reports_*"])


@pytest.mark.parametrize("device, interface", [("mlx5_0", "ib0"), ("mlx5_1", "ib1")])
def test_ipoib_crosses_the_cable(guest: Guest, device: str, interface: str) -> None:
    received = ["cat", f"/sys/class/net/{interface}/statistics/rx_bytes"]
    before = int(guest.succeed(received))
    guest.succeed(["ping", "-c", "1", "-s", "1000", ADDRESSES[device]])
    assert int(guest.succeed(received)) >= before + 1000
