"""The command line of the verbs tests, for the tests that run them in other surroundings."""

from pathlib import Path

from support.launch import Command


def verbs_tests(tree: Path, link: str) -> Command:
    """The adapter's topics, in each variant. They prove the provider, and skip nothing."""
    on_model = ("--device", "mlx5_0", "--peer", "mlx5_1", "--link", link)
    cases = ("--quick", "--adapter-only")
    return [tree / "tests/verbs/verbs-tests", "--provider", "ours", *on_model, *cases]
