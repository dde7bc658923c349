"""libfabric's providers, on loopback. tests/hosts has the faults, and verbs.sh the RDMA cards."""

import contextlib
import itertools
import os
import random
import signal
import socket
import time

from launching import MPIEXEC, PROBE, read_until
from test_scenes import NetworkTest, on, wake_ups

STRANGER = os.environ["STRANGER"]
PROVIDER = "tcp;ofi_rxm"
# Each of 3 ranks has the provider's port and one for probes, and each host one for the ring.
PORTS = 8


def on_fabric(hosts, *flags):
    return on(hosts, "--provider", PROVIDER, *flags)


class Fabric(NetworkTest):
    def test_each_host_names_its_provider_when_asked(self):
        for flags, variables, name in (
            (("--provider", "tcp"), {}, "tcp"),
            (("--provider", PROVIDER), {}, PROVIDER),
            ((), {"FI_PROVIDER": "udp"}, "udp;ofi_rxd"),
            ((), {"FI_PROVIDER": "^verbs"}, "tcp"),
        ):
            with self.subTest(name):
                job = on("a:2,b:1", "--verbose", "--report", "page.html", *flags)
                done = self.mpiexec(*job, PROBE, "guest", env=variables)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertIn(f"tutti: host a uses {name} on lo (2 ranks)\n", done.stderr)
                self.assertIn(f"tutti: host b uses {name} on lo (1 rank)\n", done.stderr)
                self.assertIn(f"{name} on lo: a, b\n", (self.folder / "page.html").read_text())

    def test_a_rank_is_small_and_hands_nothing_down(self):
        self.output_of(*on_fabric("a:2,b:2"), PROBE, "footprint", "read_only", "shared_buffers")

    def test_no_send_waits_for_the_next_call(self):
        self.output_of(*on_fabric("a,b"), PROBE, "first_send", "sent")

    def test_a_sleeper_wakes_for_both_shared_memory_and_the_network(self):
        self.output_of(*on_fabric("a:2,b:2", "--yield-microseconds", 0), PROBE, "turns")

    def test_a_rank_with_no_descriptor_left_says_so(self):
        limited = ("sh", "-c", 'ulimit -n 200; exec "$0" starved', PROBE)
        done = self.mpiexec(*on_fabric("a,b", "--fault-seconds", 2), *limited)
        self.assert_fails(done, 1, "rank 0: no file descriptor.*ulimit -n")

    def test_a_stopped_rank_is_waited_for(self):
        job = self.start(MPIEXEC, *on_fabric("a:1,b:2", "--fault-seconds", 2), PROBE, "stopped")
        rank = int(read_until(job.stdout.fileno(), b"\n"))
        time.sleep(3)
        os.kill(rank, signal.SIGCONT)
        self.assert_ends_well(job)

    def test_idle_ranks_and_their_threads_sleep(self):
        job = self.start(MPIEXEC, *on_fabric("a:1,b:2"), PROBE, "hold")
        self.held_ranks(job, 3)
        self.release(job)
        ranks = self.held_ranks(job, 3)

        def is_quiet():
            before = sum(map(wake_ups, ranks))
            time.sleep(0.5)
            return sum(map(wake_ups, ranks)) - before < 100

        self.assert_soon(is_quiet)
        self.release(job)
        self.assert_ends_well(job)

    def test_garbage_changes_nothing(self):
        noise = random.Random(5)

        def send_garbage(ports):
            for port, length in itertools.product(ports, [0, 1, 7, 8, 24, 100, 70_000]):
                stranger = self.enterContext(socket.create_connection(("127.0.0.1", port)))
                with contextlib.suppress(OSError):
                    stranger.send(noise.randbytes(length), socket.MSG_DONTWAIT)
                if noise.random() < 0.5:
                    stranger.close()

        self.disturb(PROVIDER, PORTS, send_garbage)

    def test_messages_of_another_job_change_nothing(self):
        # The provider refuses a peer with other sizes.
        sizes = {"FI_OFI_RXM_BUFFER_SIZE": "2048", "FI_OFI_RXM_EAGER_LIMIT": "65632"}

        def send_messages(ports):
            stranger = self.start(STRANGER, PROVIDER, *ports, env=sizes)
            read_until(stranger.stdout.fileno(), b"\n", 3)

        self.disturb(PROVIDER, PORTS, send_messages)
