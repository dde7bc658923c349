import json
import os
import resource
import signal
import sys
import unittest

from launching import BIN, PROBE, LauncherTest, read_until

TUTTI = BIN / "tutti"


class LightTest(LauncherTest):
    def command(self, ranks, *words, probe=PROBE, flags=("--light",)):
        machine = ("--platform", "torus:8x4x4", "--compute", "off")
        return (TUTTI, "sim", "-n", ranks, *machine, *flags, probe, *words)

    def scene(self, *arguments, probe=PROBE, flags=("--light",), **options):
        return self.call(*self.command(*arguments, probe=probe, flags=flags), **options)

    def lines(self, *arguments, **options):
        done = self.scene(*arguments, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        # The order of each rank's own lines stays.
        return sorted(done.stdout.splitlines(), key=lambda line: line.split()[0])

    def assert_same(self, *arguments, flags=(), **options):
        light = self.lines(*arguments, flags=("--light", *flags), **options)
        self.assertTrue(light)
        self.assertEqual(light, self.lines(*arguments, flags=flags, **options))
        return light


class SameAsProcessesTest(LightTest):
    def test_each_rank_has_its_globals_arguments_and_exit_handlers(self):
        for probe in (PROBE, os.environ["FIXED_PROBE"]):
            lines = self.assert_same(5, "globals", "-k", 1, probe=probe)
            for line in ("4 calls 3", "4 constructed 712", "4 initialised 30", "4 destructor 4"):
                self.assertEqual(lines.count(line), 1)

    def test_each_rank_has_its_random_numbers(self):
        self.assert_same(3, "random")

    def test_each_rank_has_its_standard_streams(self):
        for flags in ((), ("--light",)):
            lines = self.lines(5, "streams", flags=flags, input="A")
            self.assertEqual(lines, ["0 input 65", "4 input -1"])
            self.assertEqual((self.folder / "own.txt").read_text(), "2 input -1\n")
            (self.folder / "own.txt").unlink()

    def test_each_rank_has_its_cout(self):
        for probe in (PROBE, os.environ["FIXED_PROBE"]):
            lines = self.assert_same(4, "silence", probe=probe)
            self.assertEqual(lines, ["0 number 20", "2 number 14", "3 number 20"])

    def test_each_rank_has_its_openmp_loops(self):
        self.assertEqual(self.assert_same(2, "chunks"), ["0 chunks 4", "1 chunks 4"])

    def test_a_rank_may_wait_while_it_handles_an_exception(self):
        self.assertEqual(self.assert_same(2, "exceptions"), ["0 caught 0", "1 caught 1"])

    def test_frames_of_any_size_survive_the_turns_of_others(self):
        for is_deep_at_once in (0, 1):
            self.assert_same(4, "stacks", "-k", is_deep_at_once)

    def test_times_and_sums_are_equal(self):
        self.assert_same(128, "traffic")
        self.assert_same(11, "traffic", flags=("--per-node", 3, "--seed", 4))

    def test_summaries_are_equal(self):
        summaries = []
        for flags in ((), ("--light",)):
            path = self.folder / "summary.json"
            self.lines(9, "traffic", flags=(*flags, "--summary", path))
            summary = json.loads(path.read_text())
            summaries.append({key: summary[key] for key in ("simulated_seconds", "busiest_links")})
        self.assertEqual(*summaries)

    def test_a_rank_may_run_a_command(self):
        self.assertEqual(self.assert_same(2, "command"), [f"1 status {3 << 8}"])

    def test_folded_messages_take_the_time_of_others(self):
        for size in (30, 41, 60000, 3000000):
            plain = self.lines(2, "plain", "-k", size)
            self.assertEqual(self.assert_same(2, "folded", "-k", size), plain)

    def test_a_folded_message_needs_no_memory(self):
        self.assertIn("1 count 2000000000", self.assert_same(2, "folded", "-k", 2000000000))

    def test_failures_read_the_same(self):
        for scene in (("quit", "-k", 3), ("quit",), ("abort",), ("crash",), ("deadlock",)):
            light, plain = (self.scene(3, *scene, flags=flags) for flags in (("--light",), ()))
            self.assertNotEqual(light.returncode, 0)
            self.assertEqual((light.returncode, light.stderr), (plain.returncode, plain.stderr))


class RefusalTest(LightTest):
    def test_what_a_light_rank_cannot_do_is_named(self):
        for scene, words in (("thread", "starts a thread"), ("fork", "calls fork")):
            self.assert_fails(self.scene(3, scene), 1, f"rank 1 {words}, .* without --light")
        self.assertIn("a light rank cannot spawn", self.scene(3, "spawn").stderr)

    @unittest.skipUnless((BIN.parent / "lib/libtutti_fortran.so").exists(), "needs Fortran")
    def test_a_fortran_unit_is_for_one_rank_at_a_time(self):
        source = """program units
          use mpi
          call MPI_Init(i)
          open(newunit=j, status='scratch')
          if (command_argument_count() > 0) open(10, status='scratch')
          call MPI_Barrier(MPI_COMM_WORLD, i)
          print '(a)', 'done'
          call MPI_Finalize(i)
        end"""
        built = self.call(BIN / "mpifort", self.script("units.f90", source), "-o", "units")
        self.assertEqual(built.returncode, 0, built.stderr)
        self.assertEqual(self.lines(3, probe="./units"), ["done"] * 3)
        done = self.scene(3, "fixed", probe="./units")
        self.assert_fails(done, 1, "rank 1 opens Fortran's unit 10 while rank 0 has it open")

    def test_an_overflow_of_the_stack_is_named(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))

        done = self.scene(3, "overflow", preexec_fn=limit)
        self.assert_fails(done, 128 + signal.SIGSEGV, "rank 1 has overflowed its stack of 1024 KiB")

    def test_python_and_scripts_are_refused_before_they_run(self):
        self.assert_fails(self.scene(2, "-c", "print(1)", probe=sys.executable), 2, "is Python")
        done = self.scene(2, "-c", "echo 1", probe="sh")
        self.assert_fails(done, 2, "is a script or a wrapper")
        self.assertEqual(done.stdout, "")


class EndingTest(LightTest):
    def test_a_rank_that_keeps_the_turn_does_not_outlast_the_time_limit(self):
        done = self.scene(3, "spin", flags=("--light", "--timeout", 1))
        self.assert_fails(done, 124, "timed out after 1 s, while rank 1 was running")

    def test_nor_does_it_outlast_a_failure(self):
        self.assert_fails(self.scene(2, "fail_and_spin"), 4, "rank 0 exited with status 4")

    def test_a_signal_ends_the_run(self):
        job = self.start(*self.command(2, "spin"))
        read_until(job.stdout.fileno(), b"spinning")
        job.send_signal(signal.SIGTERM)
        self.assertEqual(job.wait(30), 128 + signal.SIGTERM)
