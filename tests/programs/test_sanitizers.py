"""Programs built with a sanitizer run under `mlxv run`, and the sanitizer still does its job."""

from pathlib import Path

import pytest

from programs.client import WORKS, build_client
from support.launch import OURS, STOCK, TESTS, Command, run, simulated, succeed

# mlxsim turns off the check that makes AddressSanitizer abort, so it must be left out to see that.
WITHOUT_DEVICES = ("env", "SYSFS_PATH=/absent")
NO_DEVICES = "direct verbs work on 0 devices\n"


def runtime(compiler: str, name: str) -> Path:
    return Path(succeed([compiler, f"-print-file-name={name}"]).stdout.strip())


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-fsanitize=address"),
        ("gcc", "-fsanitize=thread"),
        ("clang", "-fsanitize=address"),
        ("clang", "-fsanitize=address -shared-libsan"),
    ],
)
def test_runs_however_it_is_started(tmp_path: Path, compiler: str, flags: str) -> None:
    folder = succeed(["clang", "-print-runtime-dir"]).stdout.strip()
    options = (*flags.split(), f"-Wl,-rpath,{folder}", "-DLINKED", "-lmlx5")
    client = build_client(tmp_path / "client", *options, compiler=compiler)
    launchers: list[Command] = [[], ["sh", "-c", '"$0"; exit'], ["env", "ASAN_OPTIONS=atexit=0"]]
    for launcher in launchers:
        result = succeed([*WITHOUT_DEVICES, *OURS.prefix, *launcher, client])
        assert (result.stdout, result.stderr) == (NO_DEVICES, "")
    result = succeed(simulated(OURS.command(client)))
    assert result.stdout == WORKS
    OURS.prove(result.stderr)


def test_keeps_the_options_and_the_preloaded_runtime(tmp_path: Path) -> None:
    source, program = tmp_path / "overrun.c", tmp_path / "overrun"
    source.write_text(
        '#include <stdlib.h>\nconst char *__asan_default_options(void) { return "color=never"; }\n'
        "int main(int argc, char **argv) { return ((char *)malloc(1))[argc]; }"
    )
    succeed(["gcc", "-fsanitize=address", "-o", program, source])
    for preload in "", str(runtime("gcc", "libasan.so")):
        user = ["env", "ASAN_OPTIONS=exitcode=42:symbolize=0", f"LD_PRELOAD={preload}"]
        result = run([*user, *OURS.prefix, program])
        assert result.returncode == 42 and "heap-buffer-overflow" in result.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("sanitizer", ["thread", "address"])
def test_reports_nothing_that_it_does_not_on_stock(
    tmp_path: Path, compiler: str, sanitizer: str
) -> None:
    source, program = TESTS / "programs/careless_client.c", tmp_path / "careless"
    flags = ("-D_GNU_SOURCE", f"-I{TESTS}", f"-fsanitize={sanitizer}")
    succeed([compiler, *flags, "-o", program, source, "-libverbs"])
    for provider in STOCK, OURS:
        result = succeed(simulated(provider.command(program)))
        assert result.stdout == "6000 posted, 3000 polled\n"
        provider.prove(result.stderr)
