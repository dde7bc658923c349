"""The picture of a job that still runs, and the places in programs that were built otherwise."""

import os
import re
import signal
import subprocess

from launching import BIN, read_until
from playing import (
    ALL_STUCK,
    REAL,
    TUTTI,
    WORLD,
    Case,
    FaultTest,
    at,
    cycle,
    lines_of,
    on_one_host,
    receive,
    simulated,
    wait,
)

WAITING = f"rank 1 waits in MPI_Recv from rank 0, tag 7, on {WORLD} {at('linger', 'Recv')}"
POLLING = re.compile(rf"rank 2 polls in MPI_Test for .* in MPI_Ibarrier .* {at('linger', 'Test')}")
# Rank 0 polls for ever, which is no deadlock.
ENDLESS = Case("receive_first receive=Irecv wait=Test/Wait")
ENDLESS_PICTURE = [
    f"rank 0 polls in MPI_Test for a message from rank 1, tag 7, on {WORLD} {wait('Test')}",
    f"rank 1 waits in MPI_Wait for a message from rank 0, tag 7, on {WORLD} {wait('Wait')}",
]


class StatusTest(FaultTest):
    def status(self, job):
        return self.call(TUTTI, "status", job.pid)

    def assert_shows(self, job, expected):
        """Once the ranks have come so far."""

        def has_arrived():
            self.shown = lines_of(self.status(job).stdout, expected)
            return self.shown[1:] == expected

        try:
            self.assert_soon(has_arrived)
        finally:
            self.assertEqual(self.shown[1:], expected)
        self.assertRegex(
            self.shown[0], rf"^job {job.pid}: \S*faults_scenes on \d .*ranks, for \d+ s$"
        )

    def test_a_real_job_is_shown_and_goes_on(self):
        for place in REAL:
            with self.subTest(place.__name__):
                job = self.begin(Case("linger", ranks=3), place)
                receiver = int(read_until(job.stdout.fileno(), b"\n").split()[2])
                self.assert_shows(job, ["rank 0 is running", WAITING, POLLING])
                os.kill(receiver, signal.SIGSTOP)
                stopped = "rank 1 is stopped by a signal or a debugger"
                self.assert_shows(job, ["rank 0 is running", stopped, POLLING])
                os.kill(receiver, signal.SIGCONT)
                self.assert_report(self.finish(job, "\n"), [], status=0)

    def test_a_simulation(self):
        self.assert_shows(self.begin(ENDLESS), ENDLESS_PICTURE)

    def test_a_deadlock_that_is_kept_for_a_debugger(self):
        job = self.begin(Case("receive_first", flags=("--end-deadlocks=off",)), on_one_host)
        lines = [
            f"rank {rank} waits in MPI_Recv from rank {1 - rank}, tag 7, on {WORLD} "
            + receive("Recv")
            for rank in (0, 1)
        ]
        self.assert_shows(job, lines)
        self.assertRaises(subprocess.TimeoutExpired, job.wait, 2)

    def test_what_is_no_job_is_refused(self):
        for word in (os.getpid(), "abc"):
            done = self.call(TUTTI, "status", word)
            self.assertEqual((done.returncode != 0, done.stdout), (True, ""))
            self.assertRegex(done.stderr, rf"\Atutti: .*{word}.*\n\Z")


class TimeoutTest(FaultTest):
    def test_a_real_job(self):
        for place in REAL:
            # The limit doubles only if it came before the scene said that it was ready.
            for seconds in (2, 4, 8, 16, 32):
                job = self.begin(Case("linger", ranks=3, flags=("--timeout", seconds)), place)
                job.wait(4 * seconds + 30)
                if "ready" in (done := self.finish(job)).stdout:
                    break
            headline = f"tutti: the job timed out after {seconds} s"
            self.assert_report(done, [headline, "rank 0 is running", WAITING, POLLING], status=124)

    def test_a_simulation(self):
        for seconds in (1, 2, 4, 8, 16, 32):
            case = Case(f"{ENDLESS.scene} announce=yes", flags=("--timeout", seconds))
            if (done := self.finish(self.begin(case))).stdout == "ready\n" * 2:
                break
        headline = f"tutti: the simulation timed out after {seconds} s"
        self.assert_report(done, [headline, *ENDLESS_PICTURE], status=124)


class PlaceTest(FaultTest):
    SOURCE = """#include <mpi.h>
static inline int fetch(int from) {
  int value = 0;
  MPI_Recv(&value, 1, MPI_INT, from, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return value;
}
int main(void) {
  int rank = 0;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  rank = fetch(1 - rank);
  return MPI_Finalize() + rank;
}
"""

    def assert_place(self, flags, pattern):
        source = self.script("halo.c", self.SOURCE)
        self.assertEqual(self.call(BIN / "mpicc", *flags, source, "-o", "halo").returncode, 0)
        lines = [
            re.compile(rf"rank {rank} waits in MPI_Recv from rank {1 - rank}, .*{WORLD} {pattern}")
            for rank in (0, 1)
        ]
        for place in (simulated, on_one_host):
            done = self.finish(self.begin(Case(""), place, "./halo"))
            self.assert_report(done, [ALL_STUCK, *lines, cycle(0, 1)])

    def test_a_call_that_is_inlined_in_a_program_at_a_fixed_address(self):
        self.assert_place(("-O2", "-g", "-no-pie"), r"halo\.c:4")

    def test_without_debug_information(self):
        self.assert_place(("-O0",), r"fetch\+0x[0-9a-f]+")

    def test_stripped(self):
        self.assert_place(("-O0", "-s"), r"halo\+0x[0-9a-f]+")

    def test_a_name_from_the_program_stays_text(self):
        done = self.finish(self.begin(Case("receive_first comm=inter name=a\x1b[2J{}%s")))
        self.assertIn(f"tag 7, on a?[2J{{}}%s {receive('Recv')}", lines_of(done.stderr)[2])
