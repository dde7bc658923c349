"""What the tests on several hosts share. ctest puts tests/launcher on the module path."""

import os
import signal
import subprocess
from pathlib import Path

from launching import HUNG, MPIEXEC, PROBE, LauncherTest, read_until

ENDLESS = os.environ["ENDLESS"]
REMOTE_SHELL = Path(__file__).resolve().parent / "remote-shell"
# With an interface given, no host asks the name service about its made-up name.
LOOPBACK = ("--remote-shell", REMOTE_SHELL, "--interface", "lo")
# A rank behind a wrapper, beside a grandchild that has left both its parent and its session.
WRAPPER = ("sh", "-c", 'exec 2>/dev/null; (setsid sleep 120 &); "$@"; exit', "sh")
FAMILY = (*WRAPPER, PROBE, "join", "cards", "ready", "hang")


def status_of(process, field):
    return Path(f"/proc/{process}/status").read_text().partition(f"{field}:")[2].split()[0]


def ancestor(process, name):
    while status_of(process, "Name") != name:
        process = int(status_of(process, "PPid"))
    return process


class HostsTest(LauncherTest):
    """Adds the flags in `reach` to every job."""

    reach = LOOPBACK

    def mpiexec(self, *arguments, **options):
        return super().mpiexec(*self.reach, *arguments, **options)

    def launch(self, *arguments, **options):
        return self.start(MPIEXEC, *self.reach, *arguments, **options)

    def running(self, *arguments, ranks=6, **options):
        """A job whose ranks have all printed "ready RANK PID", and their process ids."""
        job = self.launch(*arguments, **options)
        lines = read_until(job.stdout.fileno(), b"\n", ranks).splitlines()
        found = {int(rank): int(process) for _, rank, process in map(bytes.split, lines)}
        return job, [found[rank] for rank in range(ranks)]

    def finish(self, job):
        output, errors = job.communicate(timeout=HUNG)
        return subprocess.CompletedProcess(job.args, job.returncode, output, errors)

    def assert_ends(self, job, status, pattern):
        """A host that was lost may clean up after the launcher has gone."""
        done = self.finish(job)
        self.assertRegex(done.stderr, rf"\Atutti: .*{pattern}.*\n\Z")
        self.assertEqual(done.returncode, status)
        self.assert_soon(lambda: not self.survivors())


class Faults:
    """For a HostsTest, as these must hold whatever the remote shell is."""

    hosts = ("--host", "a:1,b:2,c:3")

    def test_rank_is_killed(self):
        job, ranks = self.running(*self.hosts, ENDLESS)
        os.kill(ranks[4], signal.SIGKILL)
        self.assert_fails(self.finish(job), 137, "host c: rank 4 was killed by SIGKILL")

    def test_agent_is_killed(self):
        job, ranks = self.running(*self.hosts, *FAMILY)
        os.kill(ancestor(ranks[1], "job-agent"), signal.SIGKILL)
        self.assert_ends(job, 1, "lost host b with ranks 1-2: its agent or the connection")

    def test_agent_inside_the_tree_is_killed(self):
        job, ranks = self.running(*self.hosts, "--fan-out", 1, *FAMILY)
        os.kill(ancestor(ranks[1], "job-agent"), signal.SIGKILL)
        self.assert_ends(job, 1, "lost host b with ranks 1-2, and 1 host behind it")

    def test_launcher_is_killed(self):
        job, _ = self.running(*self.hosts, *FAMILY, start_new_session=True)
        os.killpg(job.pid, signal.SIGKILL)
        self.assert_soon(lambda: not self.survivors())
