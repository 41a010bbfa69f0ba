"""Tests the helper that runs a server and its client: it must not hide either one's failure."""

import sys

import pytest

from support.launch import TESTS, Result, run

PAIR = TESTS / "programs/pair"
PRELUDE = "import os, signal, socket, sys; address = ('127.0.0.1', int(sys.argv[1]))"
LISTEN = "socket.create_server(address).accept()"
CONNECT = "socket.create_connection(address)"
WAIT_FOR_EVER = "signal.pause()"


def run_pair(server: str, client: str) -> Result:
    sides = [[sys.executable, "-c", f"{PRELUDE}; {code}", "@PORT@"] for code in (server, client)]
    return run([PAIR, *sides[0], "::", *sides[1]])


def test_keeps_the_two_outputs_apart() -> None:
    result = run_pair(f"{LISTEN}; print('served')", f"{CONNECT}; print('connected')")
    assert result.returncode == 0
    assert (result.stdout, result.stderr) == ("connected\n", "server: served\n")


@pytest.mark.parametrize(
    ("server", "client", "complaint"),
    [
        ("sys.exit(0)", CONNECT, "the server did not come to listen"),
        (f"{LISTEN}; sys.exit(3)", f"{CONNECT}; {WAIT_FOR_EVER}", "server exited with status 3"),
        (f"{LISTEN}; {WAIT_FOR_EVER}", f"{CONNECT}; sys.exit(4)", "client exited with status 4"),
    ],
    ids=["no listener", "server fails", "client fails"],
)
def test_fails_and_ends_the_other_side(server: str, client: str, complaint: str) -> None:
    result = run_pair(server, client)
    assert result.returncode == 1
    assert complaint in result.stderr


@pytest.mark.parametrize("arguments", [[], ["--help"], ["true", "::"], ["::", "true"]], ids=str)
def test_bad_usage(arguments: list[str]) -> None:
    result = run([PAIR, *arguments])
    assert result.returncode == 2
    assert result.stderr.startswith("usage:")
