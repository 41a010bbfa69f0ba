"""Tests what the provider and its callers bind to."""

import re
import sys

import pytest

from support.launch import BUILD, PLUGIN, PROVIDERS, Provider, simulated, succeed

TRAFFIC_1_0 = BUILD / "tests/releases/traffic-1.0"


@pytest.mark.parametrize("library", ["libmlxv-rdmav34.so", "mlxv/libmlx5.so.1"])
def test_provider_needs_only_libc_and_public_verbs(library: str) -> None:
    """A private symbol would stop every preloaded program under another release."""
    dynamic = succeed(["objdump", "--private-headers", BUILD / "lib" / library]).stdout
    needed = set(re.findall(r"NEEDED +(?!ld-linux|ld64)(\S+)", dynamic))
    assert needed == {"libibverbs.so.1", "libc.so.6"}
    assert "IBVERBS_1.1" in dynamic and "IBVERBS_PRIVATE" not in dynamic


def test_old_program_is_bound_to_old_symbols() -> None:
    imports = succeed(["nm", "--dynamic", "--undefined-only", TRAFFIC_1_0]).stdout
    for verb in ("open_device", "reg_mr", "create_qp", "modify_qp", "create_ah"):
        assert f" ibv_{verb}@IBVERBS_1.0\n" in imports


@pytest.mark.parametrize("provider", PROVIDERS, ids=str)
def test_old_program_moves_traffic(provider: Provider) -> None:
    provider.prove(succeed(simulated(provider.command(TRAFFIC_1_0))).stderr)


def test_plugin_finds_a_libibverbs_that_was_loaded_privately() -> None:
    """NCCL and Python load it with RTLD_LOCAL, so its symbols are in no global scope."""
    program = (
        "from ctypes import *; verbs = CDLL('libibverbs.so.1', RTLD_LOCAL); "
        "verbs.ibv_get_device_list.restype = POINTER(c_void_p); "
        "verbs.ibv_open_device(c_void_p(verbs.ibv_get_device_list(None)[0]))"
    )
    PLUGIN.prove(succeed(simulated(PLUGIN.command(sys.executable, "-c", program))).stderr)
