"""A deadlock ends the job, and the report says where each rank waits, and for what."""

import re

from playing import (
    ALL_STUCK,
    EVERYWHERE,
    FINALIZE,
    WORLD,
    Case,
    FaultTest,
    at,
    collective,
    cycle,
    lines_of,
    on_one_host,
    on_two_hosts,
    receive,
    send,
    simulated,
    wait,
)

RECV = receive("Recv")
NO_BUFFER = (
    "A standard send returns before its receive is posted only if MPI buffers it, "
    "which a program must not rely on."
)


def both_wait(text, place, other_text=None, other_place=None):
    """The report on two ranks, of which each has the other's number in place of {}."""
    return [
        ALL_STUCK,
        f"rank 0 waits in {text.format(1)} {place}",
        f"rank 1 waits in {(other_text or text).format(0)} {other_place or place}",
        cycle(0, 1),
    ]


def finalizing(rank):
    return f"rank {rank} has entered MPI_Finalize {FINALIZE}"


def receiving(rank, source, tag=7):
    return f"rank {rank} waits in MPI_Recv from {source}, tag {tag}, on {WORLD} {RECV}"


FROM = f"from rank {{}}, tag 7, on {WORLD}"
TO = f"to rank {{}}, tag 7, on {WORLD}"
RECEIVE_FIRST = both_wait(f"MPI_Recv {FROM}", RECV)
IN_SPLIT = [
    f"rank 1 waits in MPI_Recv from rank 2 (0 in the communicator), tag 7, on split {RECV}",
    f"rank 2 waits in MPI_Recv from rank 1, tag 7, on split {RECV}",
    cycle(1, 2),
]
WRONG_TAG = "rank 1 holds an unmatched message from rank 0 with tag 11. Is one of the tags wrong?"


class MessageTest(FaultTest):
    def test_both_receive_first(self):
        self.assert_reports([Case("receive_first", RECEIVE_FIRST)], EVERYWHERE)

    def test_each_blocking_form_of_a_receive(self):
        calls = {"Probe": "Probe", "Mrecv": "Mprobe", "Sendrecv": "Sendrecv"}
        self.assert_reports(
            Case(f"receive_first receive={form}", both_wait(f"MPI_{call} {FROM}", receive(call)))
            for form, call in calls.items()
        )

    def test_each_wait_for_a_nonblocking_or_persistent_receive(self):
        self.assert_reports(
            Case(
                f"receive_first receive=Irecv/Recv_init wait={call} type=four_spread_ints",
                both_wait(f"MPI_{call} for a message {FROM}", wait(call)),
            )
            for call in ("Wait", "Waitall", "Waitany", "Waitsome")
        )

    def test_wildcards(self):
        lines = [
            f"rank {rank} waits in MPI_Recv from any rank, any tag, on {WORLD} {RECV}"
            for rank in (0, 1)
        ]
        case = Case("receive_first source=any tag=any", [ALL_STUCK, *lines])
        self.assert_reports([case], EVERYWHERE)

    def test_each_form_of_a_send(self):
        waits = both_wait(f"MPI_Wait for a send {TO}", wait("Wait"))
        large = both_wait(f"MPI_Send {TO}", send("Send"), f"MPI_Send_c {TO}", send("Send_c"))
        spread = "count=30000 type=four_spread_ints"
        cases = [
            Case("send_first send=Ssend", both_wait(f"MPI_Ssend {TO}", send("Ssend"))),
            Case("send_first send=Issend/Ssend_init", waits),
            Case(f"send_first send=Isend/Send_init {spread}", [*waits, NO_BUFFER]),
        ]
        self.assert_reports(cases)
        case = Case("send_first send=Send/Send_c count=200000", [*large, NO_BUFFER])
        self.assert_reports([case], EVERYWHERE)

    def test_a_ring(self):
        lines = [
            f"rank {rank} waits in MPI_Ssend {TO.format((rank + 1) % 4)} {send('Ssend')}"
            for rank in range(4)
        ]
        case = Case("ring_of_sends send=Ssend", [ALL_STUCK, *lines, cycle(0, 1, 2, 3)], ranks=4)
        self.assert_reports([case], EVERYWHERE)

    def test_a_rank_that_waits_for_itself(self):
        line = f"rank 0 waits in MPI_Ssend {TO.format(0)} {send('Ssend')}"
        expected = [ALL_STUCK, line, "The cycle: rank 0 waits for itself."]
        case = Case("send_to_self_first send=Ssend", expected, ranks=1)
        self.assert_reports([case], (simulated, on_one_host))

    def test_other_communicators(self):
        inter = both_wait(
            "MPI_Recv from rank 1 (0 in the communicator), tag 7, on inter",
            RECV,
            "MPI_Recv from rank 0, tag 7, on inter",
        )
        split = [ALL_STUCK, finalizing(0), *IN_SPLIT]
        self.assert_reports(
            [Case("receive_first comm=inter", inter), Case("receive_first comm=split", split, 3)]
        )

    def test_partitions(self):
        expected = both_wait(
            f"MPI_Wait for rank {{}} in a partitioned transfer on {WORLD}", wait("Wait")
        )
        scenes = ("receive_first receive=Precv_init send=Psend_init", "partition_never_ready")
        self.assert_reports(Case(scene, expected) for scene in scenes)

    def test_detaching_a_buffer(self):
        place = at("detach_first", "Buffer_detach")
        self.assert_reports(
            [Case("detach_first", both_wait(f"MPI_Buffer_detach for a send {TO}", place))]
        )

    def test_waiting_for_all_though_one_will_come(self):
        def verify(done, _):
            lines = lines_of(done.stderr)
            self.assertEqual((done.returncode, lines[-1]), (1, cycle(0, 1)))
            place = at("either_of_two", "Waitall")
            self.assertRegex(lines[1], rf"^rank 0 waits in MPI_Waitall .* from rank 1,.* {place}$")

        self.play([Case("either_of_two wait=Waitall", ranks=3)], verify, (simulated, on_one_host))

    def test_only_what_is_still_missing_is_named(self):
        def report(call):
            missing = f"for a message from rank 0, tag 2, on {WORLD}"
            return [ALL_STUCK, finalizing(0), f"rank 1 waits in MPI_{call} {missing} {wait(call)}"]

        self.assert_reports(
            Case(f"one_of_three_missing wait={call}", report(call))
            for call in ("Waitall", "Waitany", "Waitsome")
        )

    def test_some_ranks_are_enough(self):
        expected = ["tutti: deadlock: 2 of 3 ranks can never continue", *IN_SPLIT]
        cases = [
            Case(f"receive_first comm=split bystander={way}", expected, ranks=3)
            for way in ("polls", "sleeps")
        ]
        self.assert_reports(cases, EVERYWHERE)


class NearMissTest(FaultTest):
    def test_a_wrong_tag(self):
        waiting = [receiving(1, "rank 0", 22), WRONG_TAG]
        case = Case("transfer tag=11/22", [ALL_STUCK, finalizing(0), *waiting])
        self.assert_reports([case], EVERYWHERE)
        sender = f"rank 0 waits in MPI_Ssend to rank 1, tag 11, on {WORLD} {send('Ssend')}"
        expected = [ALL_STUCK, sender, *waiting, cycle(0, 1)]
        self.assert_reports([Case("transfer tag=11/22 send=Ssend", expected)])

    def test_a_wrong_tag_of_a_request_on_an_intercommunicator(self):
        line = "rank 1 waits in MPI_Waitany for a message from rank 0, tag 22, on inter"
        expected = [ALL_STUCK, finalizing(0), f"{line} {wait('Waitany')}", WRONG_TAG]
        scene = "transfer tag=11/22 receive=Irecv wait=Waitany comm=inter"
        self.assert_reports([Case(scene, expected)])

    def test_a_wrong_source(self):
        held = f"rank 2 holds an unmatched message from rank 0 with tag 7 on {WORLD}."
        lines = [receiving(2, "rank 1"), f"{held} Is the source wrong?"]
        expected = [ALL_STUCK, finalizing(0), finalizing(1), *lines]
        self.assert_reports([Case("transfer from=1", expected, ranks=3)])

    def test_a_wrong_communicator(self):
        held = "rank 1 holds an unmatched message from rank 0 with tag 7 on twin."
        lines = [receiving(1, "rank 0"), f"{held} Is one of the communicators wrong?"]
        self.assert_reports([Case("wrong_communicator", [ALL_STUCK, finalizing(0), *lines])])


class FinalizeTest(FaultTest):
    def test_the_sender_has_finished(self):
        expected = [ALL_STUCK, finalizing(0), receiving(1, "rank 0")]
        everyone = [ALL_STUCK, finalizing(0), finalizing(1), receiving(2, "any rank")]
        self.assert_reports([Case("transfer send=none", expected)], EVERYWHERE)
        self.assert_reports(
            [
                Case("callback_in_finalize slow=yes", expected),
                Case("transfer send=none source=any", everyone, ranks=3),
            ]
        )

    def test_the_receiver_has_finished(self):
        lost = "The message from rank 0 with tag 7 is never received: rank 1 has entered"
        rest = [finalizing(1), f"{lost} MPI_Finalize."]
        blocked = f"rank 0 waits in MPI_Ssend {TO.format(1)} {send('Ssend')}"
        buffered = f"rank 0 waits in MPI_Finalize for a send {TO.format(1)} {FINALIZE}"
        lost_in_finalize = "transfer receive=none send=Bsend count=200000"
        cases = [
            Case("transfer receive=none send=Ssend", [ALL_STUCK, blocked, *rest]),
            Case(lost_in_finalize, [ALL_STUCK, buffered, *rest], flags=("--check",)),
        ]
        self.assert_reports(cases, EVERYWHERE)
        self.assert_silent([Case(lost_in_finalize)], EVERYWHERE)

    def test_a_callback_that_waits(self):
        self.assert_reports([Case("callback_in_finalize callback=receives", RECEIVE_FIRST)])


class CollectiveTest(FaultTest):
    def test_against_a_receive(self):
        def report(call):
            text = f"MPI_{call} for rank 1 on {WORLD}"
            return both_wait(text, collective(call), f"MPI_Recv {FROM}", RECV)

        def case(call):
            return Case(f"collective_against_receive call={call}", report(call))

        self.assert_reports(map(case, ("Barrier", "Allreduce", "Gatherv", "Comm_split")))
        self.assert_reports([case("Alltoall")], EVERYWHERE)

    def assert_each_is_named(self, done, calls):
        """Whom a rank waits for depends on the algorithm. Its call and its line do not."""
        lines = lines_of(done.stderr)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(lines[0], "^tutti: deadlock: ")
        for rank, call in calls.items():
            if call == "none":
                pattern = rf"^rank {rank} .*MPI_Finalize.* {FINALIZE}$"
            elif call.startswith("I") or call.endswith("_init"):
                pattern = rf"^rank {rank} waits in MPI_Wait .*in MPI_{call}\b.* {wait('Wait')}$"
            else:
                pattern = rf"^rank {rank} waits in MPI_{call}\b.* {collective(call)}$"
            self.assertRegex("\n".join(lines), re.compile(pattern, re.MULTILINE))

    def differing(self, call, odd_call, options=""):
        return Case(f"collective call={call}/{odd_call} {options}", {0: call, 1: odd_call})

    def test_one_rank_skips_it(self):
        cases = [self.differing("Allreduce", "none"), self.differing("Iallreduce", "none")]
        self.play(cases, self.assert_each_is_named, EVERYWHERE)
        cases = [
            self.differing("Barrier", "none", "after=3"),
            self.differing("Allreduce_init", "none"),
            self.differing("Win_create", "none"),
            self.differing("none", "Bcast"),
        ]
        self.play(cases, self.assert_each_is_named, (simulated, on_one_host))

    def test_one_rank_skips_a_call_that_the_others_can_leave(self):
        held = f"rank 2 holds an unmatched message of MPI_Comm_dup from rank 0 on {WORLD}."
        expected = [ALL_STUCK, *map(finalizing, range(3)), f"{held} Did it skip that call?"]
        self.assert_reports([Case("collective call=Comm_dup/none", expected, ranks=3)])

    def test_different_ones(self):
        self.play([self.differing("Allreduce", "Barrier")], self.assert_each_is_named, EVERYWHERE)
        cases = [
            self.differing("Comm_split", "Barrier"),
            self.differing("Alltoall", "Allgather"),
            self.differing("Allreduce", "Barrier", "comm=inter"),
        ]
        self.play(cases, self.assert_each_is_named, (simulated, on_one_host))

    def test_different_ones_say_so(self):
        def line(rank, call, other):
            instead = f"but rank {1 - rank} called MPI_{other} instead"
            return f"rank {rank} waits in MPI_{call} on {WORLD}, {instead} {collective(call)}"

        lines = [line(0, "Allreduce", "Barrier"), line(1, "Barrier", "Allreduce")]
        rule = "All ranks of a communicator must make the same collective calls in the same order."
        self.assert_reports([Case("collective call=Allreduce/Barrier", [ALL_STUCK, *lines, rule])])

    def test_different_nonblocking_or_persistent_ones(self):
        def verify(done, calls):
            self.assertEqual(done.returncode, 1)
            for word in (*(f"MPI_{call}" for call in calls.values()), wait("Wait")):
                self.assertIn(word, done.stderr)

        pairs = (("Iallreduce", "Ibarrier"), ("Allreduce_init", "Barrier_init"))
        self.play([self.differing(*pair) for pair in pairs], verify)

    def test_on_a_subcommunicator_while_another_rank_polls(self):
        options = "comm=split bystander=polls"
        cases = [
            Case(f"collective call=Allreduce/Barrier {options}", {1: "Barrier", 2: "Allreduce"}, 3),
            Case(f"collective_against_receive call=Barrier {options}", {3: "Barrier"}, 4),
        ]
        self.play(cases, self.assert_each_is_named, EVERYWHERE)

    def test_blocking_against_nonblocking(self):
        expected = both_wait(
            f"MPI_Barrier for rank 1 on {WORLD}",
            collective("Barrier"),
            f"MPI_Wait for rank 0 in MPI_Ibarrier on {WORLD}",
            wait("Wait"),
        )
        self.assert_reports([Case("collective call=Barrier/Ibarrier", expected)], EVERYWHERE)

    def test_each_takes_the_other_for_the_root(self):
        expected = both_wait(f"MPI_Bcast for rank {{}} on {WORLD}", collective("Bcast"))
        self.assert_reports([Case("collective call=Bcast root=1/0", expected)])

    def test_each_takes_itself_for_the_root(self):
        def verify(done, _):
            self.assertEqual(done.returncode, 1)
            self.assertIn("Did the ranks disagree on a root before?", done.stderr)

        self.play([Case("collective call=Bcast root=0/1")], verify, (on_one_host,))

    def test_two_communicators_in_opposite_orders(self):
        place = at("crossed_communicators", "Barrier")
        expected = both_wait(
            f"MPI_Barrier for rank 1 on {WORLD}", place, "MPI_Barrier for rank 0 on twin"
        )
        self.assert_reports([Case("crossed_communicators", expected)], EVERYWHERE)


class WindowTest(FaultTest):
    """A window is reached by messages, except on one host."""

    FLUSH = ("MPI_Win_flush for rank {}", at("hold_lock", "Win_flush"))

    def test_a_fence_against_a_receive(self):
        place = at("fence_against_receive", "Win_fence")
        expected = both_wait("MPI_Win_fence for rank 1", place, f"MPI_Recv {FROM}", RECV)
        self.assert_reports([Case("fence_against_receive", expected)], EVERYWHERE)
        self.assert_reports([Case("fence_against_receive window=create", expected)], EVERYWHERE)

    def test_each_waits_for_an_access_before_it_makes_one(self):
        place = at("wait_before_start", "Win_wait")
        direct = both_wait("MPI_Win_wait for rank {}", place)
        self.assert_reports([Case("wait_before_start", direct)], [on_one_host])
        *remote, _ = both_wait("MPI_Win_wait for an origin's MPI_Win_complete", place)
        self.assert_reports([Case("wait_before_start", remote)])

    def test_each_accesses_before_it_exposes(self):
        expected = both_wait("MPI_Get for rank {}", at("start_before_post", "Get"))
        self.assert_reports([Case("start_before_post", expected)])

    def test_locks_in_opposite_orders(self):
        created = "crossed_locks window=create"
        self.assert_reports([Case(created, both_wait(*self.FLUSH))], [simulated, on_two_hosts])
        # Nobody knows who holds a lock in shared memory, so there is no cycle to show.
        *direct, _ = both_wait("MPI_Win_lock for the lock of rank {}", at("hold_lock", "Win_lock"))
        self.assert_reports([Case("crossed_locks", direct), Case(created, direct)], [on_one_host])

    def test_the_holder_of_a_lock_waits_for_a_message(self):
        expected = both_wait(f"MPI_Recv {FROM}", RECV, *self.FLUSH)
        self.assert_reports([Case("lock_is_held", expected)])


class ThreadTest(FaultTest):
    ASIDE = both_wait(f"MPI_Recv from rank {{}}, tag 8, on {WORLD}", at("receive_aside", "Recv"))

    def test_no_other_thread_is_left(self):
        self.assert_reports([Case("receive_first level=multiple", RECEIVE_FIRST)])
        self.assert_reports([Case("threads_end_without_sending", RECEIVE_FIRST)], EVERYWHERE)

    def test_the_first_thread_joins_the_one_that_waits(self):
        self.assert_reports([Case("threads_receive_first", self.ASIDE)], EVERYWHERE)

    def test_each_thread_that_waits_is_named(self):
        def verify(done, expected):
            self.assertEqual((set(lines_of(done.stderr)), done.returncode), (expected, 1))

        case = Case("threads_receive_first first=receives", {*RECEIVE_FIRST, *self.ASIDE})
        apart = both_wait("MPI_Recv from rank {}, tag 8, on aside", at("receive_on", "Recv"))
        on_endpoints = Case(
            "threads_receive_apart", {*RECEIVE_FIRST, *apart}, flags=("--endpoints", "16")
        )
        self.play([case, on_endpoints], verify, (simulated, on_one_host))

    def test_a_thread_that_may_not_call_mpi_is_no_excuse(self):
        self.assert_reports([Case("idle_thread", RECEIVE_FIRST)], EVERYWHERE)


class FoldingTest(FaultTest):
    def test_a_ring_is_one_line(self):
        expected = [
            ALL_STUCK,
            f"ranks 0-299 wait in MPI_Ssend to rank+1, tag 7, on {WORLD} {send('Ssend')}",
            "The cycle: rank 0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 6 -> ... -> 299 -> 0 (300 ranks)",
        ]
        self.assert_reports([Case("ring_of_sends send=Ssend", expected, ranks=300)])

    def test_the_cycle_is_told_from_those_that_queue_behind_it(self):
        queue = f"ranks 0-298 wait in MPI_Recv {FROM.format(299)} {RECV}"
        expected = [ALL_STUCK, queue, receiving(299, "rank 298"), cycle(298, 299)]
        self.assert_reports([Case("queue_behind_a_cycle", expected, ranks=300)])

    def test_the_odd_rank_stands_out_from_a_collective(self):
        done = self.finish(self.begin(Case("collective_against_receive call=Barrier", ranks=300)))
        headline, *barriers, odd, circle = lines_of(done.stderr)
        self.assertEqual((done.returncode, headline), (1, ALL_STUCK))
        self.assertEqual((odd, circle), (receiving(299, "rank 0"), cycle(0, 299)))
        self.assertLess(len(barriers), 20)
        named = []
        for line in barriers:
            found = re.fullmatch(
                rf"ranks? (.*) waits? in MPI_Barrier .* {collective('Barrier')}", line
            )
            self.assertIsNotNone(found, line)
            for first, last in re.findall(r"(\d+)(?:-(\d+))?", found[1]):
                named += range(int(first), int(last or first) + 1)
        self.assertEqual(sorted(named), list(range(299)))
