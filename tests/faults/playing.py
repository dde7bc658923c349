"""What the tests of faults share."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from launching import BIN, PROBE, LauncherTest

TUTTI = BIN / "tutti"
SOURCES = Path(__file__).resolve().parent
# Real jobs mostly sleep, so several run at once.
AT_ONCE = 16
# Seconds after which a job counts as hung. No test measures time.
HUNG = 90


def at(function, call):
    """The file and line of the first MPI_`call` in a function or scene."""
    start = re.compile(rf"^(SCENE\({function}\)|\w.* {function}\(.*\)) {{", re.MULTILINE)
    for path in SOURCES.glob("*.c"):
        text = path.read_text()
        if found := start.search(text):
            body = text[found.start() : text.index("\n}", found.start())]
            offset = body.index(f"MPI_{call}(")
            return f"{path.name}:{1 + text.count(chr(10), 0, found.start() + offset)}"
    raise LookupError(function)


def send(call):
    return at("begin_send", call)


def receive(call):
    return at("begin_receive", call)


def wait(call):
    return at("finish_several", call)


def collective(call):
    if call.startswith(("Comm_", "Win_")):
        return at("call_constructor", call)
    has_request = call.startswith("I") or call.endswith("_init")
    return at("call_with_request" if has_request else "call_blocking", call)


def cycle(*ranks):
    return "The cycle: rank " + " -> ".join(map(str, (*ranks, ranks[0])))


WORLD = "MPI_COMM_WORLD"
FINALIZE = at("main", "Finalize")
ALL_STUCK = "tutti: deadlock: no rank can continue"


def simulated(ranks):
    return ("sim", "-n", ranks, "--platform", f"flat:{ranks}", "--compute", "off")


def on_one_host(ranks):
    return ("run", "-n", ranks)


def on_two_hosts(ranks):
    hosts = f"a:{ranks - 1},b:1"
    return ("run", "-n", ranks, "--host", hosts, "-launcher", "fork", "--interface", "lo")


REAL = (on_one_host, on_two_hosts)
EVERYWHERE = (simulated, *REAL)


@dataclass(frozen=True)
class Case:
    """A scene with its options, and what is expected of it."""

    scene: str
    expected: object = None
    ranks: int = 2
    flags: tuple = ()


def lines_of(report, expected=()):
    """Without the host, and the spaces that align them. A line that fits a compiled pattern among
    the expected ones is replaced by that."""
    report = re.sub(r"\Atutti: host \w: ", "tutti: ", report)
    lines = [" ".join(line.split()) for line in report.splitlines()]
    patterns = [line for line in expected if isinstance(line, re.Pattern)]
    return [next((fit for fit in patterns if fit.fullmatch(line)), line) for line in lines]


class FaultTest(LauncherTest):
    maxDiff = None
    flags = ()

    def begin(self, case, place=simulated, program=PROBE):
        words = (*place(case.ranks), *self.flags, *case.flags, program, *case.scene.split())
        return self.start(TUTTI, *words)

    def finish(self, job, input=""):
        output, errors = job.communicate(input, timeout=HUNG)
        return subprocess.CompletedProcess(job.args, job.returncode, output, errors)

    def play(self, cases, verify, places=(simulated,)):
        """Calls verify(result, expected) for each case in each place."""
        runs = [(case, place) for case in cases for place in places]
        self.assertTrue(runs)
        for first in range(0, len(runs), AT_ONCE):
            jobs = [(case, self.begin(case, place)) for case, place in runs[first:][:AT_ONCE]]
            for case, job in jobs:
                with self.subTest(" ".join(job.args[1:])):
                    verify(self.finish(job), case.expected)
        self.assert_soon(lambda: not self.survivors())

    def assert_reports(self, cases, places=(simulated,)):
        """Each job fails with just the expected lines, of which any may be a compiled pattern."""
        self.play(cases, self.assert_report, places)

    def assert_report(self, done, expected, status=1):
        self.assertEqual((lines_of(done.stderr, expected), done.returncode), (expected, status))

    def assert_silent(self, cases, places=(simulated,)):
        self.play(cases, lambda done, _: self.assert_report(done, [], status=0), places)
