"""Runs perftest's raw_ethernet_bw, whose two sides share no connection, only MAC addresses."""

import re
import shlex

import pytest

from support.launch import PROVIDERS, Command, Provider, simulated, succeed

FRAMES = 1000
SENDER_MAC, RECEIVER_MAC = "02:00:00:00:00:0a", "02:00:00:00:00:0b"
COMMON = ["raw_ethernet_bw", "-F", "-s", "256"]
SENDER = [*COMMON, "--client", "-d", "mlx5_0", "-B", SENDER_MAC, "-E", RECEIVER_MAC]
RECEIVER = [*COMMON, "--server", "-d", "mlx5_1", "-B", RECEIVER_MAC, "-E", SENDER_MAC]
# Frames are lost until the receiver is ready, so the sender goes on until it has had enough.
ENDLESS_SENDER = shlex.join([*SENDER, "--run_infinitely"])
WHILE_SENDING = ["bash", "-c", f'{ENDLESS_SENDER} &>/dev/null & trap "kill $!" EXIT; "$@"', "bash"]


@pytest.mark.parametrize("provider", PROVIDERS, ids=str)
@pytest.mark.parametrize("side", [SENDER, [*WHILE_SENDING, *RECEIVER]], ids=["sends", "receives"])
def test_raw_ethernet_bw(provider: Provider, side: Command) -> None:
    result = succeed(simulated(provider.command(*side, "-n", str(FRAMES)), link="roce"))
    provider.prove(result.stderr)
    assert re.search(rf"^ \d+ +{FRAMES} ", result.stdout, re.MULTILINE), result.stdout
