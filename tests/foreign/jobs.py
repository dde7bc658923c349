"""What the tests of other launchers share. ctest passes the build folder in BUILD_DIR."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD_DIR"])
SCENES = BUILD / "tests/foreign/foreign_scenes"
PROBE = BUILD / "tests/foreign/foreign_probe"
# Seconds after which a job counts as hung. No test measures time.
HUNG = 60
LAUNCHERS = ("TUTTI_", "PMI", "OMPI_", "SLURM_", "FLUX_", "PALS_", "ALPS_", "JSM_", "LS", "PBS_")


def column(output, name):
    """One field of the lines that the programs print as their facts, in rank order."""
    rows = [dict(field.split("=") for field in line.split()) for line in output.splitlines()]
    return [int(row[name]) for row in sorted(rows, key=lambda row: int(row["rank"]))]


def finish(process):
    output, errors = process.communicate(timeout=HUNG)
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


class JobTest(unittest.TestCase):
    """Runs commands with a temporary folder of their own, which also marks their descendants."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(LAUNCHERS)
        } | {"TMPDIR": str(self.folder), "TEST_MARK": str(self.folder), "TUTTI_INTERFACE": "lo"}
        self.addCleanup(self.kill_survivors)

    def start(self, *command, env=None, **options):
        process = subprocess.Popen(
            [str(word) for word in command],
            env=self.environment | {name: str(value) for name, value in (env or {}).items()},
            cwd=self.folder,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **options,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def call(self, *command, **options):
        return finish(self.start(*command, **options))

    def assert_succeeds(self, done):
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
        return done.stdout

    def assert_fails(self, done, pattern):
        self.assertRegex(done.stderr, pattern)
        self.assertNotEqual(done.returncode, 0)

    def assert_soon(self, condition):
        deadline = time.monotonic() + HUNG
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def survivors(self):
        mark = f"TEST_MARK={self.folder}".encode()
        found = []
        for path in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (path / "environ").read_bytes().split(b"\0"):
                    found.append(int(path.name))
        return found

    def kill_survivors(self):
        for process in self.survivors():
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
