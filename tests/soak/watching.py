"""Runs one job of the soak, disturbs it, and says what was wrong with it."""

import contextlib
import itertools
import os
import random
import select
import signal
import subprocess
import tempfile
import time
from collections import Counter, defaultdict

# Seconds without a line of output after which a job counts as hung. It prints one every 50 steps.
HUNG = 120
LONGEST_STOP = 1.5
FEWEST_ROUNDS_FOR_MEMORY = 8
# In KiB. Rings and pools are bounded, but become resident only as they are used.
RESIDENT_ALLOWANCE = 8 * 1024
# With libfabric, 12 MiB of what is allocated at the start takes some 25,000 steps to be touched.
FABRIC_ALLOWANCE = 16 * 1024
ALLOCATED_ALLOWANCE_A_ROUND = 4


def growth_in(samples: list[tuple[int, int]], allowance: int) -> str | None:
    """Judges a rank's resident and allocated KiB after each round."""
    if len(samples) < FEWEST_ROUNDS_FOR_MEMORY:
        return None
    resident, allocated = zip(*samples[len(samples) // 4 :], strict=True)
    if resident[-1] - resident[0] > allowance:
        return f"resident memory grew from {resident[0]} to {resident[-1]} KiB"
    # All rounds take the same steps. So a leak adds to nearly each, and a pool's new peak to few.
    rises = sorted(later - earlier for earlier, later in itertools.pairwise(allocated))
    if rises[len(rises) // 5] > ALLOCATED_ALLOWANCE_A_ROUND:
        return f"allocated memory grew round by round, from {allocated[0]} to {allocated[-1]} KiB"
    return None


class Watch:
    """Ranks are signalled through descriptors, so no signal can reach another process."""

    def __init__(self, command: list[str], chance: random.Random, tally: Counter[str]):
        self.command = command
        self.chance = chance
        self.tally = tally
        self.is_real = command[1] == "run"
        self.descriptors: dict[int, int] = {}
        self.stopped_until: dict[int, float] = {}
        self.memory: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self.faults: list[str] = []
        self.done = False

    def run(self) -> list[str]:
        with contextlib.ExitStack() as self.stack:
            errors = self.stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            self.job = self.stack.enter_context(
                subprocess.Popen(
                    self.command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
                )
            )
            try:
                self.follow()
            finally:
                self.continue_ranks(float("inf"))
                self.job.kill()
            errors.seek(0)
            self.judge(self.job.wait(), errors.read())
        return self.faults

    def follow(self) -> None:
        output = self.job.stdout.fileno()
        unfinished = b""
        last_heard = time.monotonic()
        next_disturbance = last_heard + self.chance.uniform(0, 1)
        while (now := time.monotonic()) < last_heard + HUNG:
            self.continue_ranks(now)
            if now >= next_disturbance and self.descriptors:
                self.disturb(now)
                next_disturbance = now + self.chance.uniform(0.1, 2.5)
            if not select.select([output], [], [], 0.05)[0]:
                continue
            block = os.read(output, 65536)
            if not block:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.continue_ranks(float("inf"))
                    self.job.wait(HUNG)
                    return
                break
            last_heard = time.monotonic()
            *lines, unfinished = (unfinished + block).split(b"\n")
            for line in lines:
                self.read(line.decode(errors="replace"))
        asked = self.status()
        self.faults.append(f"it hangs, and `tutti status` says:\n{asked.stdout}{asked.stderr}")

    def read(self, line: str) -> None:
        match line.split():
            case ["process", rank, process]:
                with contextlib.suppress(ProcessLookupError):
                    self.descriptors[int(rank)] = os.pidfd_open(int(process))
                    self.stack.callback(os.close, self.descriptors[int(rank)])
            case ["memory", rank, resident, allocated]:
                self.memory[int(rank)].append((int(resident), int(allocated)))
            case ["step", _]:
                pass
            case ["done"]:
                self.done = True
            case _:
                self.faults.append(f"it printed {line!r}")

    def send(self, rank: int, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.descriptors[rank], number)

    def continue_ranks(self, now: float) -> None:
        for rank in [rank for rank, until in self.stopped_until.items() if until <= now]:
            del self.stopped_until[rank]
            self.send(rank, signal.SIGCONT)

    def disturb(self, now: float) -> None:
        if self.is_real:
            ranks = list(self.descriptors)
            count = len(ranks) if self.chance.random() < 0.1 else 1
            for rank in self.chance.sample(ranks, count):
                self.send(rank, signal.SIGSTOP)
                self.stopped_until[rank] = now + LONGEST_STOP * self.chance.random() ** 2
                self.tally["stops"] += 1
        if self.chance.random() < 0.3:
            self.verify_status()

    def status(self) -> subprocess.CompletedProcess[str]:
        command = [self.command[0], "status", str(self.job.pid)]
        return subprocess.run(command, capture_output=True, text=True, timeout=HUNG, check=False)

    def verify_status(self) -> None:
        asked = self.status()
        self.tally["calls of tutti status"] += 1
        if asked.returncode == 0 and "rank" in asked.stdout and "deadlock" not in asked.stdout:
            return
        # It may fail only because the job has ended meanwhile, or is about to.
        if asked.returncode == 0 or not self.has_lost_a_rank():
            self.faults.append(f"`tutti status` said:\n{asked.stdout}{asked.stderr}")

    def has_lost_a_rank(self) -> bool:
        return bool(select.select(list(self.descriptors.values()), [], [], 0)[0])

    def judge(self, status: int, errors: str) -> None:
        if errors:
            self.faults.append(f"it wrote to standard error:\n{errors}")
        if status != 0:
            self.faults.append(f"it ended with status {status}")
        elif not self.done:
            self.faults.append("it ended before its last step")
        allowance = RESIDENT_ALLOWANCE + (FABRIC_ALLOWANCE if "--host" in self.command else 0)
        for rank, samples in sorted(self.memory.items()):
            if growth := growth_in(samples, allowance):
                self.faults.append(f"in rank {rank}, {growth}")
