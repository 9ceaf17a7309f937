"""Kernels of our own, in fields that the captured programs miss, with seeded inputs.

Each shader in shaders/ has its inputs at the first bindings and its output at the next. Lavapipe
computes what it must give, and every result is exact.
"""

import heapq
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from random import Random
from struct import pack, unpack

from captures import made_once
from corpus.compact import binary_buffer
from large_forms import LAVAPIPE
from measure import Skip
from store import digest, hash_of
from suites import Replay

SHADERS = Path(__file__).parent / "shaders"
# Three waves of SIMD16 threads on the largest GPU, in workgroups of 64.
ITEMS = 8192
WORKGROUP = 64


@dataclass
class Job:
    inputs: list[list[int]]
    output_words: int = ITEMS
    push_constants: tuple[int, ...] = ()
    invocations: int = ITEMS


def words(rng: Random, count: int, bits: int = 32) -> list[int]:
    return [rng.getrandbits(bits) for _ in range(count)]


def as_words(data: bytes) -> list[int]:
    return list(unpack(f"<{len(data) // 4}I", data[:len(data) // 4 * 4]))


def small_floats(rng: Random, count: int) -> list[int]:
    """Whole numbers, whose sums are exact in any order."""
    return as_words(pack(f"<{count}f", *(rng.randint(-8, 8) for _ in range(count))))


def text(rng: Random, size: int, letters: str = "eeeettaaooinnsshrdlcu    ") -> list[int]:
    return as_words("".join(rng.choices(letters, k=size)).encode()[:size])


def compressed_rows(rows: Iterable[Sequence[int]]) -> list[list[int]]:
    """Where each row starts, and all their entries."""
    listed = list(rows)
    return [[0, *accumulate(map(len, listed))], list(chain(*listed))]


def graph(rng: Random, degree: int) -> list[list[int]]:
    """Its degrees vary widely, and its sorted neighbours are near, as in a mesh or a road map."""
    def neighbours(vertex: int) -> list[int]:
        count = 1 + min(int(rng.expovariate(1 / degree)), 5 * degree)
        return sorted({(vertex + int(rng.gauss(0, 8 * degree))) % ITEMS for _ in range(count)})
    return compressed_rows(map(neighbours, range(ITEMS)))


def huffman(rng: Random) -> Job:
    """Any bits are a valid stream of a complete code."""
    trees = [(1 / (symbol + 1), [symbol]) for symbol in range(64)]
    lengths = [0] * len(trees)
    heapq.heapify(trees)
    while len(trees) > 1:
        (first, left), (second, right) = heapq.heappop(trees), heapq.heappop(trees)
        for symbol in left + right:
            lengths[symbol] += 1
        heapq.heappush(trees, (first + second, left + right))
    table = [length << 8 | symbol for length, symbol in sorted(zip(lengths, range(64)))
             for _ in range(1 << 10 - length)]
    return Job([words(rng, 12 * ITEMS), table], 8 * ITEMS, (32,))


def btree(rng: Random) -> Job:
    """Four levels of nodes with eight children. A node lists the least key of each child."""
    leaves = sorted(words(rng, 8 ** 4))
    leaves[0] = 0
    levels = [leaves[::8 ** below] for below in (3, 2, 1, 0)]
    return Job([list(chain(*levels)), words(rng, 2 * ITEMS)], 2 * ITEMS, (4,), 2 * ITEMS)


def hash_join(rng: Random) -> Job:
    table, keys = [0] * (2 << 14), [key | 1 for key in words(rng, 11000)]
    for key in keys:
        slot = key * 0x9E3779B1 % (1 << 32) >> 18
        while table[2 * slot]:
            slot = (slot + 1) % (1 << 14)
        table[2 * slot:2 * slot + 2] = key, rng.getrandbits(32)
    probes = [rng.choice(keys) ^ rng.choice((0, 0, 4)) for _ in range(2 * ITEMS)]
    return Job([table, probes], 2 * ITEMS, (14,), 2 * ITEMS)


def forest(rng: Random) -> Job:
    """A node is its feature and its threshold, and a leaf has the feature 255."""
    nodes = [255 << 24 | rng.getrandbits(8) if index >= 63 or index > 6 and rng.random() < 0.15
             else rng.randrange(8) << 24 | rng.getrandbits(16)
             for _ in range(12) for index in range(128)]
    return Job([nodes, words(rng, 8 * ITEMS, 16)], push_constants=(12,))


def spmv(rng: Random) -> Job:
    starts, columns = graph(rng, 8)
    return Job([starts, columns, small_floats(rng, len(columns)), small_floats(rng, ITEMS)])


def block_spmm(rng: Random) -> Job:
    rows, blocks, columns = 128, 6, 64
    return Job([[rng.randrange(rows) for _ in range(rows * blocks)],
                small_floats(rng, 16 * rows * blocks), small_floats(rng, 4 * rows * columns)],
               4 * ITEMS, (blocks, columns))


JOBS: dict[str, Callable[[Random], Job]] = {
    "montgomery_256": lambda rng: Job([words(rng, 16 * ITEMS, 31)], 8 * ITEMS),
    "decimal_digits": lambda rng: Job([words(rng, 4 * ITEMS)], 10 * ITEMS),
    "binary_gcd": lambda rng: Job([words(rng, 2 * ITEMS)]),
    "ntt_128": lambda rng: Job([words(rng, 2 * ITEMS, 13), words(rng, 128, 13)], 2 * ITEMS),
    "chacha20": lambda rng: Job([words(rng, 16 * ITEMS)], 16 * ITEMS, tuple(words(rng, 8))),
    "crc32": lambda rng: Job([words(rng, 16 * ITEMS)], push_constants=(16,)),
    "utf8_decode": lambda rng: Job([text(rng, 32 * ITEMS + 4, "etaoin s\u00e9\u0436\u4e2d")],
                                   2 * ITEMS, (32,)),
    "huffman_decode": huffman,
    "edit_distance": lambda rng: Job([text(rng, 12 * ITEMS), text(rng, 12)], push_constants=(12,)),
    "base64": lambda rng: Job([words(rng, 6 * ITEMS)], 8 * ITEMS, (), 2 * ITEMS),
    "btree_search": btree,
    "decision_forest": forest,
    "bfs_step": lambda rng: Job([*graph(rng, 8), [rng.choice((2, 3, *[0xFFFFFFFF] * 8))
                                                  for _ in range(ITEMS)]], push_constants=(3,)),
    "triangle_count": lambda rng: Job(graph(rng, 3)),
    "spmv_csr": spmv,
    "block_spmm": block_spmm,
    "hash_join": hash_join,
}


def script_of(name: str, folder: Path) -> tuple[str, int]:
    """The script without its expectation, and the size of its output. It writes the inputs."""
    job = JOBS[name](Random(name))
    names = [f"input_{i}" for i in range(len(job.inputs))]
    lines = ["#!amber\nSHADER compute kernel GLSL\n", (SHADERS / f"{name}.comp").read_text(),
             "END\n", *(binary_buffer(folder, each, "uint32", data)
                        for each, data in zip(names, job.inputs)),
             f"BUFFER output DATA_TYPE uint32 SIZE {job.output_words} FILL 3735928559\n"]
    bindings = [f"BIND BUFFER {each} AS storage DESCRIPTOR_SET 0 BINDING {i}\n"
                for i, each in enumerate([*names, "output"])]
    if job.push_constants:
        lines.append(binary_buffer(folder, "constants", "uint32", job.push_constants))
        bindings.append("BIND BUFFER constants AS push_constant\n")
    return "".join([*lines, "PIPELINE compute pipeline\nATTACH kernel\n", *bindings, "END\n",
                    f"RUN pipeline {job.invocations // WORKGROUP} 1 1\n"]), job.output_words


def replay(name: str, cache: Path, genvk: Path) -> Replay:
    def make(folder: Path) -> None:
        script, (unchecked, size) = folder / "kernel.amber", script_of(name, folder)
        script.write_text(unchecked)
        done = subprocess.run(
            [genvk, "run", "--driver", LAVAPIPE, "--save", f"output={folder}/right.bin", script],
            capture_output=True, text=True)
        if done.returncode != 0:
            raise Skip(f"lavapipe cannot run {name}: {done.stdout}{done.stderr}")
        script.write_text(f"{unchecked}BUFFER right DATA_TYPE uint32 SIZE {size} FILE BINARY "
                          "right.bin\nEXPECT output EQ_BUFFER right\n")

    recipe = hash_of(digest(Path(__file__)), digest(SHADERS / f"{name}.comp"))[:8]
    return Replay(made_once(cache / f"own-{name}-{recipe}", make) / "kernel.amber", (True,))
