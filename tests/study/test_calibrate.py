"""`tutti calibrate`, mostly with a script in place of its probe, so that the readings are known."""

import re
import shutil
import sys

from launching import BIN, CPUS, PROBE, LauncherTest

TUTTI = BIN / "tutti"
TWO_HOSTS = ("--host", "a,b", "-launcher", "fork", "--interface", "lo", "--provider", "tcp")
POWERS = [2**power for power in range(5, 25)]
SIZES = sorted([0, 65537, *POWERS, *(power * 3 // 2 for power in POWERS[:-1])])
CHECKED = (0, 8, 100, 4096, 50_000, 65536, 65537, 200_000, 2**22)


def memory(size):
    """One way, an exchange, a send and a receive."""
    fixed = 0.1e-6 if size <= 65536 else 2e-6
    return fixed + size / 20e9, fixed + 1.5 * size / 20e9, 20e-9 + size / 60e9, 30e-9 + size / 60e9


def network(size):
    fixed = 6e-6 if size <= 65536 else 25e-6
    return fixed + size / 4e9, fixed + 1.8 * size / 4e9, 3e-6 + size / 10e9, 1e-6 + size / 20e9


def readings(times, preempted=0.0, slowness=1):
    lines = ["host 48 <odd>host"]
    for _ in range(5):
        for size in SIZES:
            one_way, exchange, send, receive = (slowness * time for time in times(size))
            eager = int(size <= 65536)
            lines.append(
                f"batch {size} {eager} {one_way} {exchange} {send} {send} {receive} {preempted} 0"
            )
        lines.append("pass 2e9 0")
    return "\n".join(lines) + "\n"


class CalibrateTest(LauncherTest):
    def calibrate(self, outputs, *flags):
        """The probe's runs print `outputs` in turn."""
        (self.folder / "fake/bin").mkdir(parents=True, exist_ok=True)
        shutil.copy(TUTTI, self.folder / "fake/bin")
        for index, output in enumerate(outputs):
            (self.folder / f"readings-{index:02}").write_text(output)
        self.script(
            "fake/lib/tutti/calibration-probe",
            '#!/bin/sh\n[ "$TUTTI_RANK" = 0 ] || exit 0\nset -- readings-*\ncat "$1" && rm "$1"\n',
        )
        flags = flags or ("--host", "localhost")
        return self.call(
            self.folder / "fake/bin/tutti", "calibrate", "-o", "out.xml", "--stand-in=off", *flags
        )

    def simulated(self, per_node, platform="out.xml"):
        steps = [word for size in CHECKED for word in ("messages", size)]
        flags = ("-n", 2, "--platform", platform, "--per-node", per_node, "--compute", "off")
        done = self.call(TUTTI, "sim", *flags, PROBE, *steps)
        self.assertEqual(done.returncode, 0, done.stderr)
        rows = [[float(word) for word in line.split()] for line in done.stdout.splitlines()]
        self.assertEqual([row[0] for row in rows], list(CHECKED))
        return rows

    def assert_gives_back(self, times, per_node, delta, exchanges=False):
        for size, one_way, exchange in self.simulated(per_node):
            self.assertAlmostEqual(one_way / times(size)[0], 1, delta=delta, msg=size)
            if exchanges and size > 65536:
                self.assertAlmostEqual(exchange / times(size)[1], 1, delta=0.1, msg=size)

    def first_overheads(self):
        text = (self.folder / "out.xml").read_text()
        return [float(first) for first in re.findall(r'"smpi/o(?:s|is|r)" value="0:([^:]+)', text)]

    def test_one_host_gives_its_times_back(self):
        done = self.calibrate([readings(memory)] * 2)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("1 host of 48 cores", done.stderr)
        self.assertRegex(done.stderr, r"ping-pong: 0\.\d% in the median")
        self.assertEqual(self.first_overheads(), [20e-9, 20e-9, 30e-9])
        self.assert_gives_back(memory, 2, 0.03)

    def test_a_cluster_gives_both_paths_back(self):
        outputs = [readings(network)] * 2 + [readings(memory)] * 2
        done = self.calibrate(outputs, *TWO_HOSTS, "--nodes", 100)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex((self.folder / "out.xml").read_text(), 'radical="0-99".* core="48"')
        self.assert_gives_back(memory, 2, 0.05)
        self.assert_gives_back(network, 1, 0.05)

    def test_one_rank_a_host_has_the_overheads_of_the_network(self):
        outputs = [readings(network)] * 2 + [readings(memory)] * 2
        done = self.calibrate(outputs, *TWO_HOSTS, "--one-per-node")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(self.first_overheads(), [3e-6, 3e-6, 1e-6])
        self.assertRegex(
            done.stderr, r"inside a host.*\n.*\n.*ping-pong: \d{3,}\.\d% in the median"
        )
        self.assert_gives_back(network, 1, 0.03, exchanges=True)

    def test_a_send_that_outlasts_its_message_is_fitted_to_both_patterns(self):
        def overlapping(size):
            return tuple(time + size / 8e9 for time in (4.6e-6, 7e-6, 4.4e-6, 1e-6))

        done = self.calibrate([readings(overlapping)] * 2)
        self.assertEqual(done.returncode, 0, done.stderr)
        for size, one_way, exchange in self.simulated(2):
            self.assertAlmostEqual(one_way / overlapping(size)[0], 1, delta=0.03, msg=size)
            self.assertAlmostEqual(exchange / overlapping(size)[1], 1, delta=0.1, msg=size)

    def test_a_disturbed_run_is_done_again(self):
        done = self.calibrate([readings(memory, 0.5, 900), *[readings(memory)] * 2])
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("again, as other processes took", done.stderr)
        self.assertIn("inside a host: 100 ns", done.stderr)

    def test_a_busy_machine_leaves_the_file_alone(self):
        (self.folder / "out.xml").write_text("kept")
        busy = [readings(memory, 0.5, 900)] * 2
        done = self.calibrate(busy, "--host", "localhost", "--attempts", 2)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "cannot calibrate inside a host: other processes .* 50% of")
        self.assertEqual((self.folder / "out.xml").read_text(), "kept")

    def test_the_real_probe_sees_two_ranks_on_one_core(self):
        confine = f"import os, sys; os.sched_setaffinity(0, [{CPUS[0]}]); "
        pinned = (sys.executable, "-c", confine + "os.execv(sys.argv[1], sys.argv[1:])")
        done = self.call(*pinned, TUTTI, "calibrate", "-o", "out.xml")
        self.assert_fails(done, 1, "need a core each")
        done = self.call(
            *pinned, TUTTI, "calibrate", "-o", "out.xml", *TWO_HOSTS, "--attempts", 2, hung=120
        )
        self.assertEqual(done.returncode, 1)
        self.assertIn("between hosts: the two ranks shared a core in 100%", done.stderr)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_bad_usage_is_refused_before_measuring(self):
        for flags, cause in (
            (("--nodes", 8), "--nodes needs two hosts"),
            (("-o", "missing/out.xml"), "cannot write missing/out.xml"),
            (("--report", "page.html"), "would slow the messages"),
        ):
            self.assert_fails(self.call(TUTTI, "calibrate", *flags), 2, cause)

    def test_a_platform_of_the_first_method_opens(self):
        (self.folder / "old.xml").write_text("""<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- Measured by `tutti calibrate`. The factors scale the link's figures by message size. -->
<platform version="4.1">
  <config>
    <prop id="network/model" value="SMPI"/>
    <prop id="network/crosstraffic" value="0"/>
    <prop id="network/TCP-gamma" value="0"/>
    <prop id="smpi/host-speed" value="3.000Gf"/>
    <prop id="smpi/lat-factor" value="0:1;48:2"/>
    <prop id="smpi/bw-factor" value="0:1;48:0.5"/>
  </config>
  <zone id="calibrated machine" routing="Full">
    <host id="here" speed="3.000Gf" core="2"/>
    <link id="shared memory" bandwidth="16GBps" latency="1us" sharing_policy="FATPIPE"/>
    <route src="here" dst="here" symmetrical="NO"><link_ctn id="shared memory"/></route>
  </zone>
</platform>
""")
        size, one_way, _ = self.simulated(2, "old.xml")[-1]
        self.assertAlmostEqual(one_way, 2e-6 + (size + 16) / 8e9, delta=1e-8)
