"""What a job of the soak is. All of it follows from its number, so that number replays it."""

import random
from dataclasses import dataclass
from pathlib import Path

PLACES = ("one host", "two hosts", "simulated")
ACROSS_HOSTS = ("barrier", "bcast", "gather", "allgather", "alltoall", "reduce", "allreduce")
# Legal programs must not depend on any of these.
SETTINGS = (
    ("--eager-limit", "0"),
    ("--eager-limit", "5KiB"),
    ("--unexpected-limit", "0"),
    ("--single-copy=off",),
    ("--yield-microseconds", "0"),
    ("--algorithms", ",".join(f"{name}=hierarchical" for name in ACROSS_HOSTS)),
)


@dataclass(frozen=True)
class Job:
    number: int
    place: str
    checked: bool
    ranks: int
    flags: tuple[str, ...]
    seed: int
    steps: int
    rounds: int
    dawdles: int

    def command(self, build: Path) -> list[str]:
        launch = (build / "bin/tutti", "sim" if self.place == "simulated" else "run")
        program = build / "tests/soak/soak_program"
        arguments = (self.seed, self.steps, self.rounds, self.dawdles)
        # --check warns of reordering, and a job must be silent.
        mode = "--check" if self.checked else "--reorder"
        words = (*launch, "-n", self.ranks, *self.flags, mode, program, *arguments)
        return [str(word) for word in words]

    def __str__(self) -> str:
        return (
            f"job {self.number}: {self.place}, {self.ranks} ranks, {self.steps * self.rounds} steps"
            + (", threads" if self.seed % 2 else "")
            + (", checked" if self.checked else "")
        )


def flags_of(place: str, ranks: int, chance: random.Random) -> tuple[str, ...]:
    flags: tuple[str, ...] = chance.choice(SETTINGS) if chance.random() < 0.4 else ()
    if place == "simulated":
        machine = chance.choice(("flat:16", "torus:4x4"))
        layout = ("--platform", machine, "--per-node", str(chance.randint(1, 4)))
        return (*flags, *layout, "--compute", "off", "--seed", str(chance.randrange(1000)))
    if chance.random() < 0.15:
        flags += ("--progress-thread",)
    if place == "two hosts":
        first = chance.randrange(1, ranks)
        hosts = f"a:{first},b:{ranks - first}"
        flags += ("--host", hosts, "-launcher", "fork", "--interface", "lo")
    return flags


def job_of(number: int, brief: bool) -> Job:
    """Any six jobs in a row cover each place with and without --check. Every fifth is long: it
    repeats its steps many times, to show growth in memory. So is every brief one, on a small scale.
    """
    chance = random.Random(number)
    place = PLACES[number % 3]
    most_ranks = 5 if brief else {"one host": 9, "two hosts": 6, "simulated": 16}[place]
    ranks = chance.randint(3, most_ranks)
    flags = flags_of(place, ranks, chance)
    seed = chance.randrange(10**9)
    if brief:
        size = (50, 8, 2)
    elif number % 5 == 0:
        size = (200, 30, 6)
    else:
        size = (400, 1, 12)
    return Job(number, place, number % 2 == 1, ranks, flags, seed, *size)
