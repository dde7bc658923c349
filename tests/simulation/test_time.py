import json
import shlex

from launching import PROBE
from simulating import PLAIN, RACE, SimulationTest, host_platform


class MessageTest(SimulationTest):
    def test_a_small_send_returns_at_once(self):
        expected = {"sent": 0, "received": 10e-6 + 60016e-9, "wrong": 0}
        self.assert_close(self.figures(2, "incast", 60000), expected)

    def test_a_large_send_ends_with_its_transfer_and_pays_for_no_handshake(self):
        took = 10e-6 + 3000016e-9
        expected = {"sent": took, "received": took, "wrong": 0}
        self.assert_close(self.figures(2, "incast", 3000000), expected)

    def test_a_message_in_pieces_takes_the_time_of_one(self):
        figures = self.figures(2, "incast", 900000, flags=(*PLAIN, "--eager-limit", "1MiB"))
        self.assert_close(figures, {"sent": 0, "received": 10e-6 + 900016e-9, "wrong": 0})

    def test_flows_share_a_link(self):
        took = 10e-6 + 4 * 1000016e-9
        expected = {"sent": took, "received": took, "wrong": 0}
        self.assert_close(self.figures(5, "incast", 1000000), expected)

    def test_both_halves_of_an_exchange_move_at_once(self):
        expected = {"done": 1 + 10e-6 + 1.05 * 1000016e-9}
        self.assert_close(self.figures(2, "exchange", 1000000), expected)

    def test_ranks_on_one_host_use_its_loopback(self):
        figures = self.figures(2, "incast", 9984, flags=(*PLAIN, "--per-node", 2))
        self.assertAlmostEqual(figures["received"], 0.2e-6 + 1e-6, delta=1e-8)

    def test_polling_takes_few_steps_and_sees_a_message_when_it_comes(self):
        figures = self.figures(2, "polling")
        self.assertAlmostEqual(figures["found"], 60 + 10e-6, delta=1e-7)
        self.assertLess(figures["polls"], 32 * 10000)

    def test_polls_between_short_work_add_little(self):
        self.assertLess(self.figures(1, "work_and_poll", 200)["seconds"], 1.2 * 20000 * 200e-9)

    def test_a_loop_of_probes_that_succeed_lets_others_run(self):
        self.assertAlmostEqual(self.figures(2, "successful_polling")["done"], 0.01, delta=1e-3)

    def test_one_probe_sees_what_came_during_work(self):
        self.assertEqual(self.figures(2, "probe_after_work"), {"found": 1})

    def test_deputies_change_neither_times_nor_bits(self):
        for layout in ((13, "torus:4x4", 1), (16, "flat:4", 4), (11, "flat:4", 3)):
            flags = ("-n", layout[0], "--platform", layout[1], "--per-node", layout[2])
            runs = [
                self.lines_of(*flags, "--compute", "off", *more, PROBE, "sums")
                for more in ((), ("--deputies", "off"))
            ]
            self.assertEqual(len(runs[0]), layout[0])
            self.assertEqual(*runs)


class ClockTest(SimulationTest):
    def test_clocks_and_sleeps_follow_simulated_time(self):
        clocks = ("wtime", "monotonic", "realtime", "gettimeofday", "time", "clock", "getrusage")
        self.assert_close(self.figures(1, "sleeps"), dict.fromkeys(clocks, 6000), 1e-6)

    def test_a_wait_that_times_out_moves_the_clock_to_its_limit(self):
        expected = dict.fromkeys(("semaphore", "condition", "poll"), 0.02)
        self.assert_close(self.figures(1, "timed_waits"), expected, 1e-6)

    def test_spinning_on_the_clock_ends(self):
        self.assert_close(self.figures(1, "spin_on_clock"), {"wtime": 0.5}, 3e-6)

    def test_computing_is_measured_and_scaled(self):
        """Far apart, so that no noise of the real machine can swap them."""
        measured = ("--platform", "flat:1", "--compute", "measured")
        self.assertLess(self.figures(1, "work")["worked"], 1e-8)
        self.assertGreater(self.figures(1, "work", flags=measured)["worked"], 1e-4)
        for slower in (("--speed", "1kf"), ("--host-speed", "1Pf")):
            self.assertGreater(self.figures(1, "work", flags=measured + slower)["worked"], 100)

    def test_ranks_compete_for_a_hosts_cores(self):
        self.script("p.xml", host_platform('speed="2Gf" core="2"'))
        figures = self.figures(3, "flops", flags=("--platform", "p.xml", "--per-node", 3))
        self.assert_close(figures, {"rank0": 0.75, "rank1": 1.25, "rank2": 1.75})

    def test_a_thread_that_sleeps_sends_later_and_causes_no_deadlock(self):
        figures = self.figures(2, "threads_late_sender")
        self.assert_close(figures, {"slept": 0.3, "wtime": 0.3 + 20e-6}, 1e-6)

    def test_a_thread_in_mpi_moves_the_clock_while_another_spins(self):
        self.assert_close(self.figures(2, "threads_spinning"), {"wtime": 5 + 10e-6})


class AidTest(SimulationTest):
    def test_a_sample_is_skipped_and_charged_its_mean(self):
        self.assert_close(self.figures(1, "sample"), {"simulated": 1, "runs": 2, "seconds": 15})

    def test_folded_blocks_lie_on_the_same_pages(self):
        self.assertEqual(self.figures(2, "folded", 256 * 1024), {"seen": 42})

    def test_a_real_run_is_not_changed(self):
        output = self.mpiexec("-n", 1, PROBE, "sample").stdout
        self.assertEqual(output.splitlines()[:2], ["simulated 0", "runs 10"])
        self.assertEqual(self.mpiexec("-n", 2, PROBE, "folded", 64).stdout, "seen 0\n")


class SeedTest(SimulationTest):
    def chatter(self, seed):
        flags = ("-n", 8, *PLAIN, "--compute", "off", "--seed", seed)
        return self.output_of(*flags, PROBE, "chatter")

    def test_a_seed_repeats_times_and_order(self):
        outputs = [self.chatter(seed) for seed in (0, 1, 2)]
        self.assertEqual(outputs, [self.chatter(seed) for seed in (0, 1, 2)])
        self.assertEqual(len(set(outputs)), 3)

    def test_exploring_finds_the_race_and_replays_it(self):
        (self.folder / "it's here").symlink_to(RACE)
        flags = ("-n", 3, "--platform", "flat:3")
        self.assertIn("correct", self.output_of(*flags, "--compute", "off", RACE))
        done = self.sim(*flags, "--explore", 100, "./it's here")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertEqual(done.stderr.count("race:"), 1)
        replay = self.call(*shlex.split(done.stderr.splitlines()[-1]))
        self.assertEqual((replay.returncode, replay.stdout), (1, "race: -70 alive: WRONG\n"))

    def test_exploring_a_sound_program_says_so(self):
        done = self.scene(4, "chatter", flags=(*PLAIN, "--explore", 3, "--seed", 5))
        self.assertEqual((done.returncode, done.stdout), (0, ""))
        self.assertEqual(done.stderr, "tutti: no failure with seeds 5 to 7\n")


class SummaryTest(SimulationTest):
    def summary(self, *arguments):
        self.script("s.json", "older, and longer" * 1000)
        self.scene(*arguments, flags=(*PLAIN, "--summary", "s.json"))
        return json.loads((self.folder / "s.json").read_text())

    def test_splits_the_time(self):
        summary = self.summary(2, "flops")
        self.assertEqual((summary["version"], summary["ranks"], summary["status"]), (1, 2, 0))
        times = {"simulated_seconds": 2, "computing_seconds": 1.5, "waiting_seconds": 0.5}
        self.assert_close({name: summary[name] for name in times}, times, 2e-5)

    def test_names_the_busiest_link(self):
        link = self.summary(4, "incast", 10**7)["busiest_links"][0]
        self.assertEqual(link["name"], "switch -> node-0")
        self.assertAlmostEqual(link["bytes"], 3e7, delta=200)
        self.assertAlmostEqual(link["utilisation"], 0.03 / 1.03, delta=1e-4)

    def test_lists_every_rank_of_a_deadlock(self):
        deadlock = self.summary(2, "send_cycle")["deadlock"]
        self.assertEqual([stuck["rank"] for stuck in deadlock], [0, 1])
