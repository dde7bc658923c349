"""SimGrid's time-independent traces."""

from replaying import TUTTI, ReplayTest

# A lone message takes 2 ms, and its bytes at 1 MB/s; a flop takes 1 us.
SLOW = ("--platform", "flat:4", "--model", "cm02", "--bandwidth", "1MBps", "--latency", "1ms")
SLOW += ("--speed", "1Mf")
PING = """\
0 init
1 init
0 compute 1e6
0 isend 1 5 12500 0
0 wait 0 1 5
1 irecv 0 5 12500 0
1 test 0 1 5
1 wait 0 1 5
1 sleep 0.25
1 location main.c 7
1 compute 500000.0
0 finalize
1 finalize
"""


def for_ranks(count, actions):
    return "".join(f"{rank} {action}\n" for action in actions for rank in range(count))


class Simgrid(ReplayTest):
    def play(self, text, name="trace.txt"):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.replay(SLOW, name)

    def refuse(self, pattern, text):
        (self.folder / "trace.txt").write_text(text)
        self.assert_refused(pattern, trace="trace.txt")

    def test_times_add_up_with_no_barrier_at_the_end(self):
        summary = self.play(PING)
        self.assertEqual((summary["ranks"], summary["messages"], summary["bytes"]), (2, 1, 100000))
        # The way back carries 5% of the flow, which costs nothing on links of its own.
        self.assertAlmostEqual(summary["simulated_seconds"], 1 + 0.102 + 0.25 + 0.5, 3)

    def test_files_as_people_save_them(self):
        clean = self.play(PING)
        untidy = "# a ping\n\n" + PING.replace(" ", " \t ").replace("\n", "  # why\n  ")
        for text in (
            PING.replace("\n", "\r\n"),
            PING.encode("utf-8-sig"),
            PING.encode("utf-16"),
            PING.rstrip(),
            untidy,
        ):
            with self.subTest(text[:20]):
                self.assert_alike(self.play(text), clean)

    def test_traces_from_before_tags(self):
        old = (
            "p0 init 1\np1 init 1\np0 compute 1e6\np0 Isend 1 12500\np0 wait\n"
            "p1 Irecv 0 12500 0\np1 waitAll\np1 sleep 0.25\np1 compute 5e5\n"
        )
        self.assert_alike(self.play(old), self.play(PING))

    def test_a_list_of_files_is_found_where_it_was_moved(self):
        clean = self.play(PING)
        parts = self.folder / "moved" / "ti_files"
        parts.mkdir(parents=True)
        for rank in "01":
            lines = [line for line in PING.splitlines(keepends=True) if line.startswith(rank)]
            (parts / f"rank {rank}.txt").write_text("".join(lines))
        for folder in (parts, "ti_files", "moved/ti_files", "/home/gone/ti_files"):
            with self.subTest(folder):
                listing = f"{folder}/rank 0.txt\r\n{folder}/rank 1.txt\r\n\r\n"
                self.assert_alike(self.play(listing, "moved/ti"), clean)

    def test_each_action_moves_its_bytes(self):
        bytes_on_two_ranks = {
            "barrier": 0,
            "bcast 10": 10,
            "bcast 10 1 1": 40,
            "reduce 10 0 1 0": 80,
            "allReduce 10 0 5": 80,
            "scan 10 0 3": 20,
            "exscan 10 0 26": 160,
            "reducescatter 3 4 0 4": 56,
            "gather 10 10 1 1 1": 40,
            "gather 10 1 1 1": 40,
            "scatter 10 10 0 0 0": 80,
            "allgather 10 10 1 1": 80,
            "allToAll 10 10": 20,
            "gatherv 7 7 7 1 1 1": 28,
            "scatterv 7 7 7 1 0 0": 56,
            "allgatherv 7 7 7 1 1": 56,
            "allgatherv 7 7 7 1 1 0 7": 56,
            "alltoallv 10 5 5 10 5 5 3 3": 20,
            "comm_size 2": 0,
        }
        for action, count in bytes_on_two_ranks.items():
            with self.subTest(action):
                self.assertEqual(self.play(for_ranks(2, [action]))["bytes"], count)
        self.assertEqual(self.play("0 sendRecv 3 1 4 1 1 1\n1 sendRecv 4 0 3 0 1 1")["bytes"], 28)

    def test_a_reduction_computes(self):
        summary = self.play(for_ranks(2, ["allreduce 1 2e6"]))
        self.assertAlmostEqual(summary["simulated_seconds"], 2.002, 3)

    def test_the_tracers_unknown_rank_is_any_or_none(self):
        receive = "0 irecv -333 -444 8 6\n0 wait -333 0 -444\n0 compute 1e6\n1 compute 1e6\n"
        self.assertAlmostEqual(self.play(receive + "1 send 0 3 8 6")["simulated_seconds"], 2.002, 3)
        self.assertAlmostEqual(self.play(receive + "1 send -333 3 8")["simulated_seconds"], 1, 3)
        self.refuse("rank 0 has 2 receives from -333", 2 * receive + "1 send 0 3 8 6")

    def test_what_is_left_out_is_said(self):
        errors = self.play("0 comm_dup\n0 wait 1 0 0\n0 send 1 0 5 -1\n1 recv 0 0 5 -1")["errors"]
        for note in ("comm_dup do nothing", "waits that name no open", "derived datatypes"):
            self.assertIn(note, errors)

    def test_errors_have_the_file_and_the_line(self):
        for line, pattern in {
            "0 waitAny 2": 'no action "waitAny"',
            "0 compute": "compute takes FLOPS, but has 0 arguments",
            "0 compute 1,5": 'the amount of compute is "1,5"',
            "0 compute nan": "must be a number",
            "0 send 2 0 8": "a rank of send .* from 0 to 1",
            "0 send 1 0 -8": "a count of send",
            "0 bcast 8 0 60": "a datatype of bcast",
            "0 alltoallv 1 1": "a total and a count for each rank",
            "zero init": "must be a rank",
        }.items():
            with self.subTest(line):
                self.refuse(f"trace.txt:4: .*{pattern}", f"0 init\n\n1 init\n{line}\n")
        self.refuse("actions of rank 2, but none of rank 1", "0 init\n2 init\n")
        self.refuse('trace.txt:1: "gone.txt" is neither an action', "gone.txt\n")

    def test_a_deadlock_is_reported(self):
        (self.folder / "trace.txt").write_text("0 recv 1 0 8\n1 recv 0 0 8\n")
        done = self.call(TUTTI, "replay", *SLOW, "trace.txt")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("deadlock", done.stderr)
