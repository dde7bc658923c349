from launching import PROBE, read_until
from simulating import PLAIN, TUTTI, SimulationTest

POLL = 18e-9
ONE_HOST = (*PLAIN, "--per-node", 3)


class LoopTest(SimulationTest):
    """Loops that end by themselves."""

    def test_each_poll_takes_its_time_whatever_the_others_do(self):
        for ranks, polls in ((1, 1000), (1, 10**6), (4, 1000), (4, 10**6)):
            figures = self.figures(ranks, "probes", polls)
            self.assertAlmostEqual(figures["loop"], polls * POLL, delta=1e-7)
            self.assertLess(figures["all"], 1.1 * polls * POLL + 50e-6)

    def test_time_that_is_skipped_to_a_sleeper_is_not_taken(self):
        figures = self.figures(2, "probes_beside_sleeper", 10**6)
        self.assert_close(figures, {"loop": 10**6 * POLL, "all": 2 + 10**6 * POLL}, 1e-6)

    def test_a_wrong_skip_is_stated_and_not_made_again(self):
        done = self.scene(2, "probes_beside_napper", 400000)
        self.assertRegex(done.stderr, r"^tutti: left out: A loop that polls .* ended by itself")
        self.assertAlmostEqual(float(done.stdout.split()[1]), 400000 * POLL, delta=2e-3)

    def test_readings_of_the_clock_take_their_time(self):
        self.assert_close(self.figures(1, "readings", 10**6), {"wtime": 0.02}, 1e-5)


class WaitTest(SimulationTest):
    def test_a_tested_message_is_seen_when_a_wait_would_end(self):
        flags = (*PLAIN, "--per-node", 2)
        waited, tested = (self.figures(2, "tested_ping_pong", way, flags=flags) for way in (0, 1))
        self.assert_close(tested, waited)

    def test_a_loop_with_a_deadline_ends_near_it(self):
        self.assertAlmostEqual(
            self.figures(2, "probes_until_deadline", 10)["ended"], 10.1, delta=0.1
        )

    def test_every_way_of_polling_a_window_takes_few_steps(self):
        for way in range(5):
            figures = self.figures(2, "own_window", way)
            self.assertAlmostEqual(figures["seen"], 60, delta=2e-4, msg=way)
            self.assertLess(figures["looks"], 10**6, way)

    def test_threads_that_cancel_receives_let_time_pass(self):
        self.assertAlmostEqual(self.figures(2, "threads_cancelling")["received"], 10, delta=0.01)

    def test_an_exchange_by_polling_repeats_in_every_mode(self):
        flags = ("-n", 27, "--platform", "torus:3x3x3", "--compute", "off")
        runs = [
            sorted(self.output_of(*flags, *more, PROBE, "sparse_exchange").splitlines())
            for more in ((), (), ("--deputies", "off"), ("--light",))
        ]
        self.assertEqual([line.split()[2] for line in runs[0]], ["81"] * 27)
        self.assertEqual(runs, [runs[0]] * 4)


class SharedMemoryTest(SimulationTest):
    def test_a_store_is_seen_at_its_time(self):
        for ranks, flops in ((2, 10**5), (3, 10**5), (2, 10**9)):
            seconds = self.figures(ranks, "shared_turns", flops, flags=ONE_HOST)["seconds"]
            self.assertAlmostEqual(seconds / (200 * ranks * flops * 1e-9), 1, delta=0.05)

    def test_a_rank_that_works_between_its_looks_lets_others_run(self):
        for flops in (100, 10**4, 10**6):
            figures = self.figures(2, "shared_work_and_look", flops, flags=ONE_HOST)
            self.assertAlmostEqual(figures["seen"], 0.01, delta=4e-4 + flops * 1e-9)

    def test_a_spin_outside_mpi_is_named(self):
        done = self.scene(2, "shared_spin", flags=ONE_HOST)
        self.assert_fails(done, 1, "rank 1 spins on shared memory outside MPI")

    def test_a_spin_that_counts_gets_a_note(self):
        process = self.start(TUTTI, "sim", "-n", 2, *ONE_HOST, PROBE, "shared_spin", 1)
        read_until(process.stderr.fileno(), b"note: rank 1 seems to spin on shared memory")
        self.assertIsNone(process.poll())

    def test_a_spin_that_reads_the_clock_ends(self):
        self.assert_close(self.figures(2, "shared_spin", 2, flags=ONE_HOST), {"seen": 0.01}, 1e-4)

    def test_long_computing_is_no_spin(self):
        self.assertEqual(self.figures(2, "shared_work", flags=ONE_HOST), {})


class ExploringTest(SimulationTest):
    def test_a_seed_that_polls_for_ever_is_ended_and_named(self):
        for nap in (0, 1000):
            done = self.scene(3, "race_to_poll", nap, flags=(*PLAIN, "--explore", 50))
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr, r"(?s)poll for ever.*rank 0.*seed \d+ fails")
