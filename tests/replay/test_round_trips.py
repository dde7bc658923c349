"""A replay does what the program would have done."""

from launching import PROBE
from replaying import TORUS, TUTTI, ReplayTest

EXACT = ("messages", "wildcards", "collectives", "communicators", "topologies", "windows")
HOSTS = ("--host", "a:2,b:1,c:3", "-launcher", "fork", "--interface", "lo", "--fan-out", 1)


class Simulated(ReplayTest):
    def test_a_replay_takes_the_recorded_time(self):
        for scene in (*EXACT, "regions"):
            with self.subTest(scene):
                recorded, replayed = self.record(scene), self.replay()
                self.assert_alike(recorded, replayed)
                self.assertNotIn("note:", recorded["errors"] + replayed["errors"])

    def test_recording_takes_no_simulated_time(self):
        self.assert_alike(self.record("everything"), self.simulate("everything"))

    def test_a_replay_elsewhere_takes_what_the_program_takes_there(self):
        others = (
            ("-n", 6, "--platform", "fattree:2x4", "--model", "lv08", "--speed", "250Mf"),
            ("-n", 6, "--platform", "flat:2", "--per-node", 3, "--latency", "20us"),
            (*TORUS, "--algorithms", "allreduce=halving,bcast=chain"),
        )
        for scene in ("messages", "collectives", "topologies"):
            self.record(scene, flags=(*TORUS, "--speed", "2Gf"))
            for flags in others:
                with self.subTest(scene, flags=flags):
                    replayed, simulated = self.replay(flags), self.simulate(scene, flags=flags)
                    self.assertEqual(replayed["bytes"], simulated["bytes"])
                    # What follows MPI_Finalize is one rank's, and takes 12 us at most. Events
                    # at one instant may come in another order.
                    time = simulated["simulated_seconds"]
                    self.assertAlmostEqual(
                        replayed["simulated_seconds"], time, delta=12e-6 + time / 1000
                    )

    def test_waiting_for_a_core_is_not_recorded_as_work(self):
        crowded = ("-n", 6, "--platform", "flat:1", "--per-node", 6, "--cores", 1)
        self.record("wildcards", flags=crowded)
        self.assertAlmostEqual(
            self.replay()["simulated_seconds"],
            self.simulate("wildcards")["simulated_seconds"],
            delta=20e-6,
        )

    def test_light_ranks_record_the_same_calls(self):
        recorded = self.record("collectives", flags=(*TORUS, "--light"))
        self.assert_alike(recorded, self.replay())

    def test_a_replay_can_be_recorded(self):
        recorded = self.record("communicators")
        self.replay((*TORUS, "--record", "again.rec"))
        self.assert_alike(recorded, self.replay(trace="again.rec"))

    def test_wildcards_match_what_they_matched(self):
        self.record("wildcards")
        # Rank 5 asked first, and rank 0 computes for 1e5 flops before each of its five answers.
        (self.folder / "slow.xml").write_text(
            '<platform version="4.1"><zone id="all" routing="Full">'
            '<host id="fast" speed="1000Gf" core="5"/><host id="slow" speed="1Mf"/>'
            '<link id="wire" bandwidth="10GBps" latency="1us"/>'
            '<route src="fast" dst="slow"><link_ctn id="wire"/></route></zone></platform>'
        )
        self.replay(("--platform", "slow.xml", "--trace", "trace.json"))
        events = self.json_in("trace.json")["traceEvents"]
        waits = [e for e in events if e["ph"] == "X" and e["pid"] == 0 and e["name"] == "MPI_Wait"]
        self.assertEqual([wait["dur"] > 900_000 for wait in waits], [True] + [False] * 4)

    def test_what_differs_is_said_twice(self):
        notes = {
            "user_operations": "user operations take no time",
            "files": "files are read and written in contiguous blocks",
            "session": "MPI_Comm_create_from_group is replayed as",
        }
        for scene, note in notes.items():
            with self.subTest(scene):
                recorded, replayed = self.record(scene), self.replay()
                self.assertIn(f"note: in a replay of calls.rec, {note}", recorded["errors"])
                self.assertIn(f"note: in this replay, {note}", replayed["errors"])
                self.assertEqual(recorded["bytes"], replayed["bytes"])

    def test_files_take_their_time(self):
        flags = (*TORUS, "--file-bandwidth", "100MBps")
        self.record("files")
        replayed = self.replay(flags)
        self.assert_alike(replayed, self.simulate("files", flags=flags))
        # Six ranks write 300 kB each, and read it again.
        self.assertGreater(replayed["simulated_seconds"], 0.015)

    def test_polls_in_vain_take_their_time_and_no_room(self):
        recorded = self.record("polling")["simulated_seconds"]
        self.assertLess((self.folder / "calls.rec").stat().st_size, 1000)
        self.assertAlmostEqual(self.replay()["simulated_seconds"], recorded, delta=recorded / 100)

    def test_a_loop_of_polls_that_ends_by_itself_keeps_its_time(self):
        flags = ("--platform", "flat:1")
        recorded = self.record("bare_polling", flags=flags)["simulated_seconds"]
        self.assertGreater(recorded, 5e-4)
        replayed = self.replay(flags)["simulated_seconds"]
        self.assertAlmostEqual(replayed, recorded, delta=recorded / 100)

    def test_no_result_is_written_over_the_record(self):
        self.record("polling")
        before = (self.folder / "calls.rec").read_bytes()
        for flag in ("--trace", "--summary"):
            self.assert_refused(f"{flag} would overwrite calls.rec", flag, "./calls.rec")
        self.assertEqual((self.folder / "calls.rec").read_bytes(), before)

    def test_a_loop_takes_no_room(self):
        flags = ("--platform", "flat:2", "--light")
        recorded = self.record("loop", flags=flags)
        self.assertLess((self.folder / "calls.rec").stat().st_size, 500)
        self.assert_alike(recorded, self.replay(flags))

    def test_a_long_stream_comes_in_pieces(self):
        flags = ("--platform", "flat:2", "--light")
        recorded = self.record("loop", "with tags", flags=flags)
        self.assertGreater((self.folder / "calls.rec").stat().st_size, 8 * 65536)
        self.assert_alike(recorded, self.replay(flags))

    def test_a_replay_reorders_as_the_program_would(self):
        flags = ("--platform", "torus:4x4x4", "--light")
        kept = self.record("grid", flags=flags)["simulated_seconds"]
        self.assertIsNotNone(self.replay(flags)["reordering"])
        replayed = self.replay((*flags, "--reorder"))["simulated_seconds"]
        placed = self.record("grid", flags=(*flags, "--reorder"))["simulated_seconds"]
        self.assertLess(placed, 0.8 * kept)
        self.assertAlmostEqual(replayed, placed, delta=placed / 100)
        again = self.replay(flags)
        self.assertIn("topologies keep the order", again["errors"])
        self.assertAlmostEqual(again["simulated_seconds"], placed, delta=placed / 100)


class Real(ReplayTest):
    def run_recorded(self, *scene, flags=()):
        return self.call(TUTTI, "run", "-n", 6, "--record", "calls.rec", *flags, PROBE, *scene)

    def test_a_replay_sends_what_a_simulation_sends(self):
        simulated = self.simulate("everything")
        for flags in ((), HOSTS, ("--report", "page.html")):
            with self.subTest(flags):
                done = self.run_recorded("everything", flags=flags)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assert_same_traffic(self.replay(), simulated)

    def test_a_sleep_is_no_work_and_work_scales(self):
        self.assertEqual(self.run_recorded("regions").returncode, 0)
        fast = self.replay((*TORUS, "--speed", "1000000Gf"))
        self.assertGreater(fast["simulated_seconds"], 0.005)
        usual = self.replay()["computing_seconds"]
        slower = self.replay((*TORUS, "--host-speed", "3Gf"))["computing_seconds"]
        self.assertAlmostEqual(slower, 3 * usual, delta=usual / 100)

    def test_stand_ins_and_failed_calls_are_played_and_named(self):
        done = self.run_recorded("stand_ins")
        replayed = self.replay((*TORUS, "--report", "page.html"))
        for note in ("split_type", "MPI_Dist_graph_create is", "returned errors", "MPI_Bsend"):
            self.assertIn(note, done.stderr)
            self.assertIn(note, replayed["errors"])
        # The ranks that shared the real host still form one communicator.
        self.assertGreater(replayed["bytes"], 2 * 6 * 20000 + 6 * 4 * 80000)
        self.assertIn('"MPI_Probe"', (self.folder / "page.html").read_text())

    def test_threads_that_wait_for_each_other_do_not_deadlock(self):
        self.assertEqual(self.run_recorded("threads").returncode, 0)
        self.assertEqual(self.replay()["bytes"], 6 * 8)

    def assert_not_written(self, done, status, reason):
        self.assertIn(f"tutti: calls.rec is not written: {reason}", done.stderr)
        self.assertEqual(done.returncode, status)
        self.assertEqual((self.folder / "calls.rec").read_text(), "old")

    def test_what_cannot_be_replayed_leaves_the_old_file(self):
        (self.folder / "calls.rec").write_text("old")
        self.assert_not_written(self.run_recorded("aborting"), 3, "rank 0 was not recorded up to")
        self.assert_not_written(
            self.run_recorded("spawning", PROBE), 1, "rank 0 calls MPI_Comm_spawn, which cannot"
        )
        twice = self.script("twice", f"#!/bin/sh\n'{PROBE}' none && '{PROBE}' none\n")
        done = self.call(TUTTI, "run", "-n", 2, "--record", "calls.rec", twice)
        self.assert_not_written(done, 1, "rank 0 runs several MPI programs")

    def test_bad_paths_are_refused_before_the_job(self):
        run = (TUTTI, "run", "-n", 1, "--record")
        self.assert_fails(self.call(*run, "no/calls.rec", "true"), 2, "--record: cannot write")
        self.assert_fails(self.call(*run, "x", "--trace", "./x", "true"), 2, "both name")
        done = self.call(*run, "x", "true", env={"TMPDIR": str(self.folder / "no")})
        self.assert_fails(done, 1, "cannot make a file for --record in")
