"""Jobs under a real ssh. These run inside cluster.py."""

import contextlib
import os
import signal
import socket
import subprocess
import time
import unittest
from pathlib import Path

from hosting import ENDLESS, FAMILY, WRAPPER, Faults, HostsTest
from launching import PROBE, fields, read_until
from test_starting import AWKWARD

SCENES = os.environ["SCENES"]


def setUpModule():
    if socket.gethostname() != "head" or not Path("/run/cluster").is_dir():
        raise unittest.SkipTest("these tests must run inside cluster.py")


class SshTest(HostsTest):
    reach = ()

    def survivors(self):
        """Also the agents, which get no mark through ssh. No other job runs in this cluster."""
        found = set(super().survivors())
        for path in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (path / "comm").read_text().startswith(("job-", "ssh\n")):
                    found.add(int(path.name))
        return sorted(found - {os.getpid()})

    def cut(self, host, *networks):
        """With no sign to either end."""
        for network in networks:
            cable = ("ip", "link", "set", f"{host}-{network}")
            subprocess.run([*cable, "nomaster"], check=True)
            self.addCleanup(subprocess.run, [*cable, "master", network], check=True)

    def part_hosts(self, network="eth0"):
        """Only a and c lose each other."""
        for host in "ac":
            cable = ("ip", "link", "set", f"{host}-{network}", "type", "bridge_slave", "isolated")
            subprocess.run([*cable, "on"], check=True)
            self.addCleanup(subprocess.run, [*cable, "off"], check=True)


class Starting(SshTest):
    def test_addresses_are_those_that_ssh_used(self):
        flags = ("--host", "a,head,198.51.100.2", "--fan-out", 1)
        ranks = fields(self.output_of(*flags, PROBE, "join", "cards", "place", "finalize"))
        addresses = [rank["address"] for rank in ranks]
        self.assertEqual(addresses, ["192.0.2.1", "192.0.2.254", "198.51.100.2"])

    def test_addresses_without_sshd_come_from_the_names(self):
        flags = ("--remote-shell", "ip netns exec", "--host", "b,c")
        ranks = fields(self.output_of(*flags, PROBE, "join", "place", "finalize"))
        self.assertEqual([rank["address"] for rank in ranks], ["192.0.2.2", "192.0.2.3"])

    def test_all_arrives_as_given(self):
        show = ("sh", "-c", r'printf "%s\0" "$(hostname)" "$PWD" "$V" "$(cat)" "$@"', "sh")
        output = self.output_of("--host", "b", *show, *AWKWARD, env={"V": "'\" $"}, input="in")
        self.assertEqual(output.split("\0"), ["b", str(self.folder), "'\" $", "in", *AWKWARD, ""])

    def test_hosts_that_cannot_take_part(self):
        for host, pattern in (
            ("nowhere", r"host nowhere \(no address is known.*Could not resolve hostname"),
            ("stranger@b", r"host stranger@b \(192.0.2.2\): .*Permission denied"),
            ("198.51.100.254", "host 198.51.100.254: .*Connection refused"),
        ):
            with self.subTest(host):
                self.assert_ends(self.launch("--host", host, "true"), 1, pattern)

    def test_unreachable_host(self):
        job = self.launch("--host", "absent", "--login-timeout", 2, "true")
        self.assert_ends(job, 1, r"cannot start rank 0 on host absent \(192.0.2.200\): ")


class SshFaults(Faults, SshTest):
    def test_host_is_cut_off(self):
        job, _ = self.running(*self.hosts, "--fault-seconds", 2, *WRAPPER, ENDLESS)
        self.cut("b", "eth0", "eth1")
        # The agents and the ranks' links both notice, and either may be first.
        self.assert_ends(job, 1, "(lost host b with ranks 1-2|cannot reach rank [12] on host b)")

    def test_partition(self):
        """The hosts still hear each other, but the launcher hears none of them."""
        job, _ = self.running(*self.hosts, "--fault-seconds", 2, "--fan-out", 1, *FAMILY)
        address = ("192.0.2.254/24", "dev", "eth0")
        subprocess.run(["ip", "address", "delete", *address], check=True)
        self.addCleanup(subprocess.run, ["ip", "address", "add", *address], check=True)
        self.assert_ends(job, 1, "lost host a with rank 0, and 2 hosts behind it")


class DataNetwork(SshTest):
    """The ranks use eth1, while ssh keeps working over eth0."""

    reach = ("--host", "a,b", "--interface", "eth1", "--fault-seconds", 2)
    unreached = r"cannot reach rank [01] on host [ab]\b.* tried 198\.51\.100\.[12] "

    def test_cut_before_the_start(self):
        self.cut("b", "eth1")
        self.assert_ends(self.launch(ENDLESS), 1, self.unreached)

    def test_cut_while_running(self):
        job, _ = self.running(ENDLESS, ranks=2)
        self.cut("b", "eth1")
        self.assert_ends(job, 1, self.unreached)

    def test_missing_interface(self):
        job = self.launch("--interface", "ib0", ENDLESS)
        self.assert_ends(job, 1, r"host [ab]\b.*ib0.*eth0 \(192\.0\.2\.[12]\)")

    def test_interface_that_leads_nowhere(self):
        job = self.launch("--interface", "lo", ENDLESS)
        self.assert_ends(job, 1, r"on host [ab]: tried 127\.0\.0\.1 port .*--interface")


class Ports(SshTest):
    reach = ("--fault-seconds", 2)

    def run_on(self, host, *command):
        subprocess.run(["ip", "netns", "exec", host, *command], check=True)

    def test_a_completed_send_arrives_while_its_sender_computes(self):
        for scene in ("sent", "waited"):
            with self.subTest(scene):
                self.output_of("--host", "a,b", SCENES, scene)
                for flag in self.folder.glob("a[01]"):
                    flag.unlink()

    def test_a_stopped_rank_with_a_short_backlog_is_waited_for(self):
        self.run_on("c", "sh", "-c", "echo 6 >/proc/sys/net/core/somaxconn")
        job = self.launch("--host", "c:1,a:3", SCENES, "stopped")
        rank = int(read_until(job.stdout.fileno(), b"\n"))
        time.sleep(5)
        os.kill(rank, signal.SIGCONT)
        done = self.finish(job)
        self.assertEqual((done.returncode, done.stderr), (0, ""))


class TwoHostsApart(SshTest):
    """Only a and c cannot reach each other, and they are no neighbours in the liveness ring."""

    reach = ("--host", "a,b,c,head", "--fault-seconds", 4)
    unreached = r"cannot reach rank [02] on host [ac] \(192\.0\.2\.[13]\)"

    def test_before_the_start(self):
        self.part_hosts()
        self.assert_ends(self.launch(ENDLESS), 1, self.unreached)

    def test_while_running(self):
        job, _ = self.running(ENDLESS, ranks=4)
        self.part_hosts()
        self.assert_ends(job, 1, self.unreached)
