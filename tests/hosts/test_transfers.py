"""Transfers whose ranks stay outside MPI, or whose network fails. These run inside cluster.py."""

import os
import signal
import subprocess
import time

from launching import MPIEXEC
from test_ssh import SshTest, setUpModule  # noqa: F401

TRANSFERS = os.environ["TRANSFERS"]


class TransferTest(SshTest):
    reach = ("--remote-shell", "ip netns exec", "--interface", "eth1", "--fault-seconds", 2)

    def play(self, scene, hosts="a,b"):
        return self.running("--host", hosts, TRANSFERS, scene, ranks=hosts.count(",") + 1)

    def assert_ends_well(self, job):
        done = self.finish(job)
        self.assertEqual((done.returncode, done.stderr), (0, ""))


class OutsideMpi(TransferTest):
    def test_nothing_waits_for_the_next_call(self):
        for scene in ("first_send", "burst"):
            with self.subTest(scene):
                self.assert_ends_well(self.play(scene)[0])

    def test_no_child_inherits_a_socket(self):
        self.assert_ends_well(self.play("inherited")[0])

    def test_a_busy_reader_is_waited_for(self):
        job, _ = self.play("busy")
        time.sleep(4)
        (self.folder / "go").touch()
        self.assert_ends_well(job)

    def test_a_stopped_reader_is_waited_for(self):
        job, ranks = self.play("stopped")
        time.sleep(4)
        os.kill(ranks[1], signal.SIGCONT)
        self.assert_ends_well(job)


class Ports(TransferTest):
    def test_a_blocked_port_is_named(self):
        rule = ("sport", "30000-30010", "blackhole")
        subprocess.run(["ip", "-n", "b", "rule", "add", *rule], check=True)
        self.addCleanup(subprocess.run, ["ip", "-n", "b", "rule", "delete", *rule], check=True)
        ports = {"FI_TCP_PORT_LOW_RANGE": "30000", "FI_TCP_PORT_HIGH_RANGE": "30010"}
        job = self.launch("--host", "a,b", TRANSFERS, "endless", env=ports)
        self.assert_ends(job, 1, r"cannot reach rank 1 on host b .*tried \S+ port 30000: ")

    def test_the_interface_may_be_named_as_for_libfabric(self):
        flags = ("--remote-shell", "ip netns exec", "--host", "a,b")
        done = self.call(MPIEXEC, *flags, TRANSFERS, "inherited", env={"FI_TCP_IFACE": "lo"})
        self.assert_fails(done, 1, r"tried 127\.0\.0\.1 ")

    def test_a_range_that_is_wrong_or_used_up_is_named(self):
        for low, high, words in (
            ("x", "9", 'FI_TCP_PORT_LOW_RANGE is "x"'),
            ("30001", "30000", "is above FI_TCP_PORT_HIGH_RANGE"),
            ("30000", "30000", "at a port from 30000 to 30000: Address already in use"),
        ):
            with self.subTest(words):
                ports = {"FI_TCP_PORT_LOW_RANGE": low, "FI_TCP_PORT_HIGH_RANGE": high}
                job = self.launch("--host", "a:2,b", TRANSFERS, "endless", env=ports)
                self.assert_ends(job, 1, words)


class LostInMidMessage(TransferTest):
    """Hosts a and c are no neighbours in the ring of liveness connections."""

    hosts = "a,b,c,head"
    unreached = r"host [ac] \(198\.51\.100\.[13]\) cannot reach rank [02] on host [ac] \(198"

    def test_while_data_flows(self):
        job, _ = self.play("endless", self.hosts)
        self.part_hosts("eth1")
        self.assert_ends(job, 1, self.unreached)

    def test_while_the_reader_is_busy(self):
        job, _ = self.play("busy", self.hosts)
        time.sleep(1)
        self.part_hosts("eth1")
        self.assert_ends(job, 1, self.unreached)

    def test_when_only_the_connection_is_lost(self):
        """As when a firewall forgets it."""
        job, _ = self.play("endless", self.hosts)
        listing = ("ip", "netns", "exec", "a", "ss", "-Htn", "dst", "198.51.100.3")
        for line in subprocess.check_output(listing, text=True).splitlines():
            own, other = (address.rpartition(":")[2] for address in line.split()[-2:])
            rule = ("ipproto", "tcp", "sport", other, "dport", own, "blackhole")
            subprocess.run(["ip", "-n", "c", "rule", "add", *rule], check=True)
            self.addCleanup(subprocess.run, ["ip", "-n", "c", "rule", "delete", *rule], check=True)
            # Otherwise the socket keeps the route that it has.
            subprocess.run(["ip", "-n", "c", "route", "flush", "cache"], check=True)
        self.assert_ends(job, 1, self.unreached + ".*its host answers")
