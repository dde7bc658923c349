import json
import os
import subprocess
import unittest
from pathlib import Path

from launching import PROBE
from simulating import PLAIN, TUTTI, SimulationTest, host_platform

OPENMP_PROBE = Path(PROBE).with_name("simulation_openmp")


class CoresTest(SimulationTest):
    def seconds(self, probe, cores, *scene, ranks=1):
        self.script("p.xml", host_platform(f'speed="1Gf" core="{cores}"'))
        flags = ("-n", ranks, "--per-node", ranks, "--platform", "p.xml", "--compute", "off")
        return round(float(self.output_of(*flags, probe, *scene).split()[1]), 4)


class ThreadTest(CoresTest):
    def test_threads_take_their_longest_path_or_their_share_of_the_cores(self):
        seconds = [self.seconds(PROBE, cores, "uneven_threads") for cores in (1, 4)]
        self.assertEqual(seconds, [7, 4])

    def test_the_threads_of_ranks_compete_for_a_hosts_cores(self):
        self.assertAlmostEqual(self.seconds(PROBE, 2, "uneven_threads", ranks=3), 10.5, delta=0.01)

    def test_threads_callbacks_and_operations_are_measured(self):
        """Each takes 30 million steps, and no processor does 30 in a nanosecond."""
        figures = self.figures(2, "hidden_work", flags=(*PLAIN, "--compute", "measured"))
        self.assertEqual(list(figures), ["thread", "callback", "operation"])
        self.assertGreater(min(figures.values()), 1e-3, figures)


@unittest.skipUnless(OPENMP_PROBE.exists(), "needs GCC's OpenMP")
class OpenMpTest(CoresTest):
    def test_each_barrier_waits_for_the_slowest(self):
        seconds = [self.seconds(OPENMP_PROBE, cores, "static_loops") for cores in (1, 4)]
        self.assertEqual(seconds, [29, 11])

    def test_dynamic_chunks_go_to_the_thread_that_is_free(self):
        self.assertEqual(self.seconds(OPENMP_PROBE, 4, "dynamic_loop", 1), 10)
        # The long chunk is dealt when it ends, which may be after any of the others.
        self.assertTrue(100 <= self.seconds(OPENMP_PROBE, 4, "dynamic_loop", 100) <= 110)

    def test_critical_and_ordered_sections_run_one_after_the_other(self):
        self.assertEqual(self.seconds(OPENMP_PROBE, 4, "critical"), 88)

    def test_a_sample_stands_for_the_whole_team(self):
        seconds = [self.seconds(OPENMP_PROBE, cores, "sampled_loop") for cores in (1, 4)]
        self.assertEqual(seconds, [100, 40])

    def test_tasks_are_not_free(self):
        self.assertEqual(self.seconds(OPENMP_PROBE, 1, "tasks"), 8)


class ResultTest(SimulationTest):
    def summary(self, *arguments):
        done = self.scene(*arguments, flags=(*PLAIN, "--summary", "s.json"))
        self.assertEqual(done.returncode, 0, done.stderr)
        summary = json.loads((self.folder / "s.json").read_text())
        lines = [f"tutti: left out: {sentence}" for sentence in summary["left_out"]]
        self.assertEqual(done.stderr.splitlines(), lines)
        return summary

    def test_regions_add_up_and_end_at_finalize(self):
        expected = {"seconds": 3, "computing_seconds": 1.5, "waiting_seconds": 1}
        self.assert_close(self.summary(2, "regions")["region"], expected)

    def test_an_ordinary_run_has_no_region_and_leaves_nothing_out(self):
        summary = self.summary(2, "flops")
        self.assertEqual((summary["region"], summary["left_out"]), (None, []))

    def test_what_a_platform_asks_in_vain_is_stated(self):
        config = '<config><prop id="network/model" value="IB"/></config>'
        self.script("p.xml", host_platform(config=config))
        done = self.scene(1, "flops", flags=("--platform", "p.xml"))
        self.assertRegex(done.stderr, r"\Atutti: left out: .*IB runs as smpi.*\n\Z")

    def test_files_without_time_are_stated_where_they_matter(self):
        (sentence,) = self.summary(1, "files", 0)["left_out"]
        self.assertRegex(sentence, "MPI-IO took no time.* 4.19 MB")
        self.assertEqual(self.summary(1, "files", 100)["left_out"], [])
        if Path("/proc/self/io").exists():
            (sentence,) = self.summary(1, "own_files")["left_out"]
            self.assertRegex(sentence, "without MPI-IO took no time.* 4[12]. MB")


class OutputTest(SimulationTest):
    def run_into(self, stdout, stderr, *flags):
        command = (TUTTI, "sim", "-n", 2, *PLAIN, "--compute", "off", *flags, PROBE, "both_streams")
        return subprocess.run(
            list(map(str, command)),
            stdout=stdout,
            stderr=stderr,
            cwd=self.folder,
            text=True,
            timeout=60,
            check=False,
        )

    def test_a_full_disk_is_a_failure(self):
        with Path("/dev/full").open("w") as full:
            for mode in ((), ("--light",)):
                done = self.run_into(full, subprocess.PIPE, "--summary", "s.json", *mode)
                self.assertEqual(done.returncode, 1)
                self.assertEqual(done.stderr.count("cannot write to standard output: No space"), 1)
                self.assertEqual(json.loads((self.folder / "s.json").read_text())["status"], 1)
            self.assertEqual(self.run_into(subprocess.PIPE, full).returncode, 1)
        done = self.run_into(subprocess.PIPE, subprocess.PIPE, "--summary", "/dev/full")
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot write /dev/full", done.stderr)

    def test_a_closed_pipe_is_a_failure(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        done = self.run_into(writer, subprocess.PIPE)
        self.assertEqual(done.returncode, 141)

    def test_a_file_gets_what_a_pipe_does_and_then_the_summary(self):
        piped = self.run_into(subprocess.PIPE, subprocess.STDOUT).stdout
        with (self.folder / "log").open("a") as log:
            self.run_into(log, log, "--summary", "/dev/stdout")
        text = (self.folder / "log").read_text()
        self.assertEqual((text[: len(piped)], len(piped.splitlines())), (piped, 12))
        self.assertEqual(json.loads(text[len(piped) :])["status"], 0)
