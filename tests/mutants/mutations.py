"""The faults that are planted in a copy of the provider, each by replacing one expression."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mutation:
    name: str
    file: str  # below mlx/provider/
    original: str  # must occur exactly once
    broken: str
    stops_all_traffic: bool = False  # so even one plain send must show it

    def __str__(self) -> str:
        return self.name

    def apply(self, source: str) -> str:
        count = source.count(self.original)
        assert count == 1, f"'{self.original}' occurs {count} times in {self.file}, not once"
        return source.replace(self.original, self.broken)


# Those that rebuild the whole send path come together, since undoing one rebuilds it too.
MUTATIONS = (
    Mutation(
        "no-doorbell",
        "hw/doorbell.h",
        "return doorbell->half;",
        "static _Alignas(4096) char nowhere[4096]; return (uintptr_t)nowhere;",
        stops_all_traffic=True,
    ),
    Mutation(
        "stale-send-record",
        "send/publish.h",
        "write_dbrec(sq->dbrec, sq->head.cursor)",
        "write_dbrec(sq->dbrec, sq->head.cursor - 1)",
        stops_all_traffic=True,
    ),
    Mutation(
        "wrong-wqe-size",
        "send/ring.h",
        "row->control + site.ds",
        "row->control + site.ds - 1",
        stops_all_traffic=True,
    ),
    Mutation(
        "wrapped-wqe-shifted",
        "send/ring.h",
        "sq->ring + (rest - before), from + rest,",
        "sq->ring + (rest - before), from + rest - 1,",
    ),
    Mutation(
        "half-a-blueflame-block",
        "hw/mmio.h",
        "STORE_64(address + i * sizeof(*words), words[i])",
        "STORE_64(address + i * sizeof(*words), words[i % 4])",
    ),
    Mutation(
        "wrong-owner-bit",
        "completion/cq.h",
        "(op_own ^ at.place)",
        "(op_own ^ at.place ^ MLX5_CQE_OWNER_MASK)",
        stops_all_traffic=True,
    ),
    Mutation("owner-bit-never-flips", "completion/cq.h", "!!(index & ring->entries)", "0"),
    Mutation("stale-cq-record", "completion/cq.h", "htobe32(index & NUMBER_MASK)", "0"),
    Mutation("no-fence", "send/sq.c", "? MLX5_WQE_CTRL_FENCE", "? 0"),
    Mutation("payload-from-wrong-place", "hw/cqe.h", "? cqe : cqe - 1", "? cqe - 1 : cqe"),
    Mutation("service-level-cut-short", "hw/cqe.h", "SL_MASK 0x0fU", "SL_MASK 0x07U"),
    Mutation(
        "armed-for-the-wrong-event",
        "completion/cq.c",
        "unlikely(solicited_only)",
        "unlikely(!solicited_only)",
    ),
)
