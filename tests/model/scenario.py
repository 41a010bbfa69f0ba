"""Runs one scenario of the test client under mlxsim."""

from pathlib import Path

from support.launch import BUILD, MLXSIM, Result, run

CLIENT = BUILD / "tests/model/sim-scenario"
MODEL_FAILURE = 125


def play(name: str, *options: str | Path) -> Result:
    return run([MLXSIM, *options, "--", CLIENT, name])


def assert_clean(result: Result) -> None:
    assert (result.returncode, result.stdout, result.stderr) == (0, "done\n", "")
