"""However a job ends, its files are written with what there is."""

import html
import signal

from launching import HUNG, PROBE, read_until
from reporting import BOTH, HOSTS, SIMULATED, ReportTest


class Endings:
    def assert_recorded(self, status, reason, last_call):
        """Ranks 1 to 3 are in MPI_Sendrecv for good, and rank 0 has heard from them there."""
        page, trace = self.results()
        self.assertEqual(trace.job["status"], status)
        self.assertRegex(trace.job["failure"], reason)
        self.assertRegex(html.unescape(page.text), f"ended with status {status}.*{reason}")
        self.assertEqual(page.functions["MPI_Send"]["calls"], 20)
        self.assertEqual(page.functions["MPI_Sendrecv"]["unfinished"], 3)
        self.assertEqual(trace.names(0)[-1], last_call)
        for rank in (1, 2, 3):
            call = trace.threads[rank, rank][-1]
            self.assertEqual((call["name"], call["args"]["unfinished"]), ("MPI_Sendrecv", True))
        self.assertEqual(self.files(), ["page.html", "trace.json"])

    def polling_job(self):
        job = self.start(*self.command(PROBE, "poll"))
        read_until(job.stdout.fileno(), b"ready\n")
        return job

    def test_abort(self):
        self.assertEqual(self.scene("abort").returncode, 3)
        self.assert_recorded(3, "MPI_Abort", "MPI_Recv")

    def test_killed_rank(self):
        self.assertEqual(self.scene("killed").returncode, 137)
        self.assert_recorded(137, "rank 0 was killed by SIGKILL", "MPI_Recv")

    def test_deadlock(self):
        done = self.scene("deadlock")
        self.assert_recorded(done.returncode, "deadlock", "MPI_Probe")

    def test_signal(self):
        job = self.polling_job()
        job.send_signal(signal.SIGTERM)
        job.communicate(timeout=HUNG)
        self.assertEqual(job.returncode, 143)
        self.assert_soon(lambda: not self.survivors())
        page, trace = self.results()
        self.assertEqual((trace.job["status"], page.functions["MPI_Send"]["calls"]), (143, 20))

    def test_killed_launcher(self):
        self.polling_job().kill()
        self.assert_soon(lambda: not self.survivors())
        page, trace = self.results()
        self.assertEqual(trace.job["status"], 143 if self.way == SIMULATED else 137)
        self.assertEqual(page.functions["MPI_Sendrecv"]["unfinished"], 3)


class OneHost(Endings, ReportTest):
    def test_timeout_before_mpi_is_initialised(self):
        done = self.call(*self.command("sleep", 600, flags=(*BOTH, "--timeout", 0.2)))
        self.assertEqual(done.returncode, 124)
        page, trace = self.results()
        self.assertIn("4 ranks left no record", page.text)
        self.assertRegex(trace.job["failure"], "timed out")


class Hosts(Endings, ReportTest):
    way = HOSTS


class Simulated(Endings, ReportTest):
    way = SIMULATED
