"""Faults under a provider of libfabric. These run inside cluster.py."""

import subprocess

import test_ssh
from hosting import ENDLESS
from test_ssh import SCENES, SshTest, setUpModule  # noqa: F401

PROVIDER = ("--provider", "tcp;ofi_rxm")


class TwoHostsApart(test_ssh.TwoHostsApart):
    reach = (*test_ssh.TwoHostsApart.reach, *PROVIDER)

    def test_in_the_middle_of_a_long_message(self):
        job, _ = self.running(SCENES, "long_messages", ranks=4)
        self.part_hosts()
        self.assert_ends(job, 1, self.unreached)


class Ports(SshTest):
    def test_a_blocked_port_of_the_provider_is_named(self):
        rule = ("sport", "30000-30010", "blackhole")
        for host in "ab":
            subprocess.run(["ip", "-n", host, "rule", "add", *rule], check=True)
            self.addCleanup(subprocess.run, ["ip", "-n", host, "rule", "delete", *rule], check=True)
        ports = {"FI_TCP_PORT_LOW_RANGE": "30000", "FI_TCP_PORT_HIGH_RANGE": "30010"}
        job = self.launch("--host", "a,b", "--fault-seconds", 2, *PROVIDER, ENDLESS, env=ports)
        self.assert_ends(job, 1, r"host [ab] .*host [ab] .*connect to 192\.0\.2\.[12] port 300\d\d")
