"""Each ABI accepts what its own library does beyond the standard, and --check reports all of it."""

import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from launching import BIN, LauncherTest
from peer import Peer

SOURCES = Path(__file__).resolve().parent.parent / "mpi"
PROGRAM = [SOURCES / f"{name}.c" for name in ("habits", "harness", "runner", "system_calls")]
CASE = re.compile(r"^HABIT\((\w+)\).*?accepted\(\s*by_(\w+),\s*(MPI_\w+)\(", re.M | re.S)
SIMULATE = (BIN / "tutti", "sim", "-n", 3, "--platform", "flat:3", "--compute", "off")


class Cases:
    abi = ""
    group = ""

    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.program = cls.build(folder)

    @classmethod
    def build(cls, folder: Path) -> Path:
        if not shutil.which(f"mpicc.{cls.abi}"):
            raise unittest.SkipTest(f"mpicc.{cls.abi} is not installed")
        return Peer(cls.abi, folder).build("habits", "-g", *PROGRAM)

    def test_the_results_are_right(self) -> None:
        self.assertIn("ok overlapping_attachments", self.output_of("-n", 3, self.program))
        simulated = self.call(*SIMULATE, self.program)
        self.assertEqual((simulated.returncode, simulated.stderr), (0, ""))

    def test_a_checked_job_ends_at_the_call_whatever_the_handler(self) -> None:
        text = PROGRAM[0].read_text()
        cases = [case for case in CASE.finditer(text) if case[2] == self.group]
        self.assertGreaterEqual(len(cases), 10)
        for case in cases:
            with self.subTest(case[1]):
                # A compiler may give the line of either call.
                starts = text.rindex("accepted(", 0, case.end()), case.start(3)
                lines = "|".join(str(1 + text.count("\n", 0, start)) for start in starts)
                call = rf"rank \d +calls {case[3]}: .* habits.c:({lines})"
                done = self.call(*SIMULATE, "--check", self.program, case[1])
                self.assert_fails(done, 1, rf"check: the standard forbids .*\n +{call}")


class Standard(Cases, LauncherTest):
    group = "all"

    @classmethod
    def build(cls, folder: Path) -> Path:
        program = folder / "habits"
        command = [BIN / "mpicc", "-g", "-D_GNU_SOURCE", *PROGRAM, "-o", program, "-lm"]
        subprocess.run(command, check=True)
        return program


class Mpich(Cases, LauncherTest):
    abi = group = "mpich"


class Openmpi(Cases, LauncherTest):
    abi = group = "openmpi"
