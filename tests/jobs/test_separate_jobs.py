"""Jobs that are started apart and connect, and what one's end means for the other."""

import os
import select
import subprocess
import tempfile
import unittest
from pathlib import Path

BIN = Path(os.environ["BIN_DIR"])
SCENES = os.environ["SCENES"]
PATIENCE = 60


class Jobs(unittest.TestCase):
    def setUp(self):
        self.names = Path(self.enterContext(tempfile.TemporaryDirectory())) / "names"

    def start(self, *arguments, ranks=1, launcher=("run",)):
        prefix = [BIN / "tutti", *launcher, "--timeout", str(PATIENCE), "-n", str(ranks)]
        job = subprocess.Popen(
            [*(prefix if ranks else []), SCENES, *arguments],
            env={**os.environ, "TUTTI_NAMES_FOLDER": str(self.names)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.enterContext(job)
        self.addCleanup(job.kill)
        return job

    def serve(self, script, **options):
        server = self.start("serve", script, **options)
        return server, server.stdout.readline().strip()

    def expect_success(self, job):
        output, errors = job.communicate("\n", timeout=PATIENCE)
        self.assertEqual((job.returncode, errors), (0, ""))
        self.assertIn("done", output)

    def expect_failure(self, job, status, words):
        output, errors = job.communicate(timeout=PATIENCE)
        self.assertEqual(job.returncode, status, errors)
        self.assertIn(words, errors)
        return output

    def test_a_client_finds_a_server_by_name(self):
        hosts = ("run", "--host", "a,b", "--launcher", "fork")
        server, _ = self.serve("wd", ranks=3, launcher=hosts)
        (name,) = self.names.iterdir()
        self.assertEqual(name.stat().st_mode & 0o077, 0)
        self.expect_success(self.start("connect", "wd", ranks=2))
        self.expect_success(server)
        self.assertEqual(list(self.names.iterdir()), [])

    def test_jobs_on_any_providers_find_a_way_to_each_other(self):
        hosts = ("run", "--host", "a,b", "--launcher", "fork", "--provider", "tcp;ofi_rxm")
        for provider in ("tcp;ofi_rxm", "tcp", "udp"):
            with self.subTest(provider):
                server, port = self.serve("wd", ranks=3, launcher=hosts)
                launcher = ("run", "--provider", provider)
                self.expect_success(self.start("connect", "wd", port, ranks=2, launcher=launcher))
                self.expect_success(server)

    def test_a_client_that_has_disconnected_does_not_wait_for_the_server(self):
        server, port = self.serve("wdi")
        self.expect_success(self.start("connect", "wd", port, ranks=0))
        self.expect_success(server)

    def test_a_last_message_outlives_its_sender_while_the_server_is_outside_mpi(self):
        server, port = self.serve("ir")
        client = self.start("connect", "is", port)
        self.assertEqual(server.stdout.readline(), "idle\n")
        self.expect_success(client)
        self.expect_success(server)

    def test_a_killed_client_ends_the_server_only_while_they_are_connected(self):
        server, port = self.serve("br")
        self.expect_failure(self.start("connect", "bk", port), 137, "SIGKILL")
        self.expect_failure(server, 1, "a job that is connected to this one has failed")
        server, port = self.serve("wdi")
        self.expect_failure(self.start("connect", "wdk", port), 137, "SIGKILL")
        self.expect_success(server)

    def test_a_failure_is_noticed_after_the_first_rank_has_freed_the_communicator(self):
        server, port = self.serve("bfr", ranks=2)
        client = self.start("connect", "bik", port)
        self.assertEqual(client.stdout.readline(), "idle\n")
        client.communicate("\n", timeout=PATIENCE)
        self.expect_failure(server, 1, "a job that is connected to this one has failed")

    def test_disconnecting_from_a_job_that_has_ended_is_reported(self):
        server, port = self.serve("bd")
        self.expect_success(self.start("connect", "b", port))
        self.expect_failure(server, 1, "the other job has ended without calling it")

    def test_waiting_for_a_job_that_has_ended_is_reported(self):
        cases = [("br", 0, "Recv"), ("bl", 2, "Recv"), ("ba", 1, "Recv"), ("bb", 2, "Barrier")]
        servers = []
        for script, ranks, call in cases:
            self.names = self.names.with_name(script)
            server, port = self.serve(script, ranks=ranks)
            self.expect_success(self.start("connect", "b", port, ranks=2))
            servers.append((server, call))
        for server, call in servers:
            self.expect_failure(server, 1, f"MPI_{call} waits for another job, which has left MPI")

    def test_a_send_to_a_job_that_has_ended_fails(self):
        server, port = self.serve("by")
        self.expect_success(self.start("connect", "b", port, ranks=2))
        self.expect_failure(server, 58, "MPI_Ssend: the other process has ended")

    def test_a_job_that_is_only_slow_is_waited_for(self):
        server, port = self.serve("br")
        client = self.start("connect", "bis", port)
        with self.assertRaises(subprocess.TimeoutExpired):
            server.wait(7)
        self.expect_success(client)
        self.expect_success(server)

    def test_a_name_ends_with_its_publisher_also_when_hosts_are_waited_for(self):
        os.environ["TUTTI_FAULT_SECONDS"] = "0"
        self.addCleanup(os.environ.pop, "TUTTI_FAULT_SECONDS")
        self.test_a_killed_server_leaves_no_port_or_name_in_force()

    def test_a_killed_server_leaves_no_port_or_name_in_force(self):
        server, port = self.serve("", ranks=0)
        self.expect_failure(self.start("serve", ""), 51, "published already")
        server.kill()
        server.wait()
        self.expect_failure(self.start("connect", "", port), 43, "has ended")
        self.expect_failure(self.start("connect", ""), 38, "has ended")
        server, _ = self.serve("d")
        self.expect_success(self.start("connect", "d"))
        self.expect_success(server)

    def test_a_child_that_aborts_ends_its_parent_with_its_status(self):
        for launcher in ("run",), ("sim", "--platform", "flat:2"):
            self.expect_failure(self.start("spawn", "abort", "br", launcher=launcher), 7, "Abort")

    def test_a_parent_that_is_killed_ends_its_child(self):
        for ranks in 0, 1:
            parent = self.start("spawn", "wait", "bir", ranks=ranks)
            lines = sorted(parent.stdout.readline() for _ in range(2))
            child = os.pidfd_open(int(lines[0].split()[1]))
            self.addCleanup(os.close, child)
            parent.kill()
            self.assertEqual(select.select([child], [], [], PATIENCE)[0], [child])

    def test_the_launcher_waits_for_a_child_that_outlives_its_parent(self):
        parent = self.start("spawn", "outlive", "d")
        self.assertIn("outlived", self.expect_failure(parent, 5, "the spawned job of"))
