import contextlib
import itertools
import random
import socket
import time
from pathlib import Path

from launching import BIN, HUNG, MPIEXEC, PROBE, LauncherTest, read_until


def on(hosts, *flags):
    return ("--host", hosts, "-launcher", "fork", "--interface", "lo", *flags)


def listening_ports(process):
    folder = Path(f"/proc/{process}")
    sockets = set()
    for descriptor in (folder / "fd").iterdir():
        with contextlib.suppress(OSError):
            sockets.add(str(descriptor.readlink()))
    rows = [line.split() for line in (folder / "net/tcp").read_text().splitlines()[1:]]
    own = [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    return [(address[:8], int(address[9:], 16)) for address in own]


def wake_ups(process):
    lines = (
        line
        for task in Path(f"/proc/{process}/task").iterdir()
        for line in (task / "status").read_text().splitlines()
    )
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)


class NetworkTest(LauncherTest):
    def held_ranks(self, job, count):
        seen = read_until(job.stdout.fileno(), b"\n", count)
        return [int(line.split()[1]) for line in seen.splitlines()]

    def release(self, job):
        job.stdin.write("\n")
        job.stdin.flush()

    def assert_ends_well(self, job):
        _, errors = job.communicate(timeout=HUNG)
        self.assertEqual((job.returncode, errors), (0, ""))

    def disturb(self, provider, port_count, disturbance):
        """On every port, both before the ranks have connected to each other and after."""
        job = self.start(MPIEXEC, *on("a:2,b:1", "--provider", provider), PROBE, "hold")
        for _ in range(2):
            ports = [port for rank in self.held_ranks(job, 3) for port in listening_ports(rank)]
            self.assertEqual([address for address, _ in ports], ["0100007F"] * port_count)
            disturbance([port for _, port in ports])
            self.release(job)
        self.assert_ends_well(job)


class Link(NetworkTest):
    def test_libfabric_is_loaded_only_when_it_is_needed(self):
        self.assertEqual(self.lines_of("-n", 2, PROBE, "guest"), ["libfabric=0 handlers=0"] * 2)
        for provider, loads in (("tcp", 0), ("tcp;ofi_rxm", 1)):
            lines = self.lines_of(*on("a,b", "--provider", provider), PROBE, "guest")
            self.assertEqual(lines, [f"libfabric={loads} handlers=0"] * 2)

    def test_a_sleeper_wakes_for_both_shared_memory_and_the_network(self):
        self.output_of(*on("a:2,b:2", "--yield-microseconds", 0), PROBE, "turns")

    def test_a_wrong_interface_or_provider_is_told_with_the_right_ones(self):
        done = self.mpiexec(*on("a,b", "--interface", "none7"), PROBE, "guest")
        self.assert_fails(done, 1, r'host [ab].*"none7".*lo \(127\.0\.0\.1\)')
        done = self.mpiexec(*on("a,b", "--provider", "pigeon"), PROBE, "guest")
        self.assert_fails(done, 1, '"pigeon".*tcp')

    def test_hosts_with_different_providers_are_refused(self):
        program = ("-n", 1, PROBE, "guest")
        other = ("-env", "TUTTI_PROVIDER", "udp", *program)
        done = self.mpiexec(*on("a,b"), "-env", "TUTTI_PROVIDER", "tcp", *program, ":", *other)
        self.assert_fails(done, 1, "uses (tcp|udp).*but host [ab].*uses (udp|tcp)")

    def test_the_limit_on_descriptors_grows_with_the_job(self):
        limited = ("sh", "-c", 'ulimit -Sn 28; exec "$0" incast', PROBE)
        self.output_of(*on("a:1,b:12"), *limited)

    def test_a_rank_with_no_descriptor_left_says_so(self):
        limited = ("sh", "-c", 'ulimit -n 200; exec "$0" starved', PROBE)
        done = self.mpiexec(*on("a,b", "--fault-seconds", 2), *limited)
        self.assert_fails(done, 1, "rank 0: no file descriptor.*ulimit -n")

    def test_garbage_changes_nothing(self):
        noise = random.Random(5)

        def send_garbage(ports):
            for port, length in itertools.product(ports, [0, 1, 7, 8, 24, 100, 70_000] * 3):
                stranger = self.enterContext(socket.create_connection(("127.0.0.1", port)))
                with contextlib.suppress(OSError):
                    stranger.send(noise.randbytes(length), socket.MSG_DONTWAIT)
                if noise.random() < 0.5:
                    stranger.close()

        self.disturb("tcp", 5, send_garbage)

    def test_a_rank_outside_mpi_is_not_taken_for_dead(self):
        job = self.start(MPIEXEC, *on("a:1,b:2", "--fault-seconds", 2), PROBE, "hold")
        self.held_ranks(job, 3)
        time.sleep(3)
        self.release(job)
        self.release(job)
        self.assert_ends_well(job)

    def test_idle_ranks_and_their_progress_threads_sleep(self):
        job = self.start(MPIEXEC, *on("a:1,b:2", "--progress-thread"), PROBE, "hold")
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

    def test_the_progress_thread_moves_data_while_no_rank_is_in_mpi(self):
        for layout in (("-n", 3), ("-n", 2, "--single-copy", "off"), on("a:1,b:2")):
            with self.subTest(layout):
                self.output_of(*layout, "--progress-thread", PROBE, "overlap")
                for flag in self.folder.glob("[ab][0-9]"):
                    flag.unlink()


class Sums(LauncherTest):
    def sums(self, command, *flags):
        done = self.call(BIN / "tutti", command, "-n", 9, *flags, PROBE, "sums")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        forms = done.stdout.splitlines()
        self.assertEqual(forms[0::3], forms[1::3])
        self.assertEqual(forms[0::3], forms[2::3])
        self.assertEqual(len(forms), 36)
        return forms[0::3]

    def test_the_bits_depend_on_the_number_of_ranks_alone(self):
        on_one_host = self.sums("run", "--reproducible")
        simulated = ("--platform", "flat:9", "--compute", "off", "--per-node")
        self.assertNotEqual(self.sums("sim", *simulated, 3), on_one_host)
        for layout in (
            ("sim", *simulated, 1),
            ("sim", *simulated, 3),
            ("sim", *simulated, 4, "--deputies", "off"),
            ("run", *on("a:2,b:3,c:4")),
            ("run", *on("a:5,b:5", "--map-by", "node")),
        ):
            with self.subTest(layout):
                self.assertEqual(self.sums(*layout, "--reproducible"), on_one_host)
