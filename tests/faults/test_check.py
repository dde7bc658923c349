"""Each fault that --check is to find ends the job, and the report names both sides."""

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
    receive,
    send,
    wait,
)

TO = f"to rank 1, tag 7, on {WORLD}"
FROM = f"from rank 0, tag 7, on {WORLD}"


class CheckTest(FaultTest):
    flags = ("--check",)


def disagreement(subject, call, options, first, last, comm=WORLD):
    """A case of three ranks, of which the last differs."""
    lines = [
        f"rank {rank} calls MPI_{call} on {comm} with {value} {collective(call)}"
        for rank, value in ((0, first), (2, last))
    ]
    headline = f"tutti: check: the ranks disagree on {subject}"
    return Case(f"collective call={call} {options}", [headline, *lines], ranks=3)


class CollectiveTest(CheckTest):
    def test_roots(self):
        def case(call, options=""):
            subject = "the root of a collective"
            return disagreement(subject, call, f"root=0/1 {options}", "root 0", "root 1")

        self.assert_reports([case("Bcast"), case("Ibcast")], EVERYWHERE)
        calls = ("Gather", "Gatherv", "Scatter", "Scatterv", "Igather", "Ireduce", "Bcast_init")
        self.assert_reports([*map(case, calls), case("Reduce", "after=3")])

    def test_roots_on_other_communicators(self):
        headline = "tutti: check: the ranks disagree on the root of a collective"
        place = collective("Bcast")
        split = [
            f"rank 2 calls MPI_Bcast on split with root 0, which is rank 2 {place}",
            f"rank 1 calls MPI_Bcast on split with root 1 {place}",
        ]
        inter = [f"rank {n} calls MPI_Bcast on inter with root MPI_ROOT {place}" for n in (0, 1)]
        self.assert_reports(
            [
                Case("collective call=Bcast root=0/1 comm=split", [headline, *split], ranks=3),
                Case("collective call=Bcast root=ROOT comm=inter", [headline, *inter]),
            ]
        )

    def test_operations(self):
        def case(call, options="op=SUM/MAX", last="MPI_MAX", comm=WORLD):
            subject = "the operation of a reduction"
            return disagreement(subject, call, options, "MPI_SUM", last, comm)

        self.assert_reports([case("Allreduce")], EVERYWHERE)
        calls = ("Reduce", "Scan", "Exscan", "Reduce_scatter_block", "Iallreduce", "Allreduce_init")
        others = [
            case("Reduce_scatter", "op=SUM/add", "a user operation"),
            case("Allreduce", "op=SUM/MAX comm=inter", comm="inter"),
        ]
        self.assert_reports([*map(case, calls), *others])

    def test_order_and_form(self):
        def case(first, second, options=""):
            expected = [
                "tutti: check: the ranks call different collectives, or in a different order",
                f"rank 0 calls MPI_{first} on {WORLD} {collective(first)}",
                f"rank 1 calls MPI_{second} on {WORLD} {collective(second)}",
            ]
            return Case(f"collective call={first}/{second} {options}", expected)

        swapped = [
            case("Bcast", "Reduce", "then=Reduce/Bcast"),
            case("Ibcast", "Ibarrier", "then=Ibarrier/Ibcast"),
        ]
        self.assert_reports(swapped, EVERYWHERE)
        self.assert_reports(
            [
                case("Bcast", "Ibcast"),
                case("Gather", "Gatherv"),
                case("Comm_dup", "Barrier"),
                case("Barrier_init", "Bcast_init", "then=Bcast_init/Barrier_init"),
            ]
        )

    def test_signatures(self):
        def case(call, options="type=INT/FLOAT", first="1 x MPI_INT", last="1 x MPI_FLOAT"):
            subject = "the count or the type in a collective"
            return disagreement(subject, call, options, first, last)

        self.assert_reports([case("Bcast")], EVERYWHERE)
        mixed = ("{MPI_INT, MPI_DOUBLE}", "{MPI_DOUBLE, MPI_INT}")
        others = [
            case("Bcast", "count=2/3", "2 x MPI_INT", "3 x MPI_INT"),
            case("Allreduce", "count=2/1", "2 x MPI_INT", "1 x MPI_INT"),
            case("Allreduce", "type=INT/UNSIGNED", last="1 x MPI_UNSIGNED"),
            case("Ialltoall", "type=four_ints/four_spread_floats", "4 x MPI_INT", "4 x MPI_FLOAT"),
            case("Bcast_init", "type=int_double/double_int", *mixed),
        ]
        self.assert_reports([*map(case, ("Gather", "Scatter", "Allgather", "Scan")), *others])

    def test_signatures_of_varied_blocks(self):
        def case(call, options, sender, sent, expected):
            place = collective(call)
            lines = [
                "tutti: check: the ranks disagree on the count or the type in a collective",
                f"rank {sender} sends {sent} to rank {1 - sender} in MPI_{call} on {WORLD} {place}",
                f"rank {1 - sender} expects {expected} from rank {sender} in MPI_{call} {place}",
            ]
            return Case(f"collective call={call} {options}", lines)

        self.assert_reports(
            [
                case("Gatherv", "type=INT/FLOAT", 1, "1 x MPI_FLOAT", "1 x MPI_INT"),
                case("Gatherv", "count=2/1", 1, "1 x MPI_INT", "2 x MPI_INT"),
                case("Scatterv", "type=INT/FLOAT", 0, "1 x MPI_INT", "1 x MPI_FLOAT"),
            ]
        )

    def test_signatures_that_either_rank_may_find_wrong(self):
        def verify(done, call):
            headline, *sides = lines_of(done.stderr)
            self.assertEqual(done.returncode, 1)
            self.assertIn("the ranks disagree on the count or the type", headline)
            for side, name in zip(sorted(sides), ("INT", "FLOAT"), strict=True):
                self.assertRegex(side, rf" 1 x MPI_{name} .* in MPI_{call} .*{collective(call)}$")

        options = {"Allgatherv": "", "Alltoallv": "", "Allgather": "comm=inter"}
        cases = [
            Case(f"collective call={call} type=INT/FLOAT {more}", call)
            for call, more in options.items()
        ]
        self.play(cases, verify)

    def test_one_that_works_only_if_it_does_not_synchronise(self):
        waiting = f"rank 0 waits in MPI_Bcast for rank 1 on {WORLD} {collective('Bcast')}"
        receiving = f"rank 1 waits in MPI_Recv {FROM} {receive('Recv')}"
        expected = [ALL_STUCK, waiting, receiving, cycle(0, 1)]
        self.assert_reports([Case("collective_against_receive call=Bcast", expected)])


def mismatch(
    options, sent="1 x MPI_INT", expected="1 x MPI_FLOAT", calls=("Send", "Recv"), comm=WORLD
):
    sender, receiver = calls
    source = 2 if comm == "split" else 0
    lines = [
        "tutti: check: a message and its receive have different types",
        f"rank {source} sends {sent} in MPI_{sender} to rank 1, tag 7 {send(sender)}",
        f"rank 1 expects {expected} in MPI_{receiver} from rank {source}, tag 7, on {comm} "
        + receive(receiver),
    ]
    scene = f"transfer send={sender} receive={receiver} {options}"
    return Case(scene, lines, ranks=max(2, source + 1))


class SignatureTest(CheckTest):
    def test_short_and_long(self):
        long = mismatch("type=INT/FLOAT count=200000", "200000 x MPI_INT", "200000 x MPI_FLOAT")
        self.assert_reports([mismatch("type=INT/FLOAT"), long], EVERYWHERE)

    def test_each_form(self):
        forms = [
            ("Ssend", "Irecv"),
            ("Bsend", "Mrecv"),
            ("Isend", "Recv_init"),
            ("Issend", "Imrecv"),
            ("Ibsend", "Recv"),
            ("Send_init", "Irecv"),
            ("Send_c", "Recv"),
            ("Sendrecv", "Sendrecv"),
            ("Psend_init", "Precv_init"),
        ]
        self.assert_reports(mismatch("type=INT/FLOAT", calls=calls) for calls in forms)

    def test_types_of_equal_size(self):
        mixed = ("{MPI_INT, MPI_DOUBLE}", "{MPI_DOUBLE, MPI_INT}")
        late = ("30001 x MPI_INT", "{30000 x MPI_INT, MPI_FLOAT}")
        self.assert_reports(
            [
                mismatch("type=INT/UNSIGNED", expected="1 x MPI_UNSIGNED"),
                mismatch("type=INT/CHAR count=1/4", expected="4 x MPI_CHAR"),
                mismatch("type=four_ints/four_spread_floats", "4 x MPI_INT", "4 x MPI_FLOAT"),
                mismatch("type=int_double/double_int", *mixed),
                mismatch("type=many_ints_then_int/many_ints_then_float", *late),
            ]
        )

    def test_a_short_message_of_the_wrong_type(self):
        self.assert_reports([mismatch("type=INT/FLOAT count=1/4", expected="4 x MPI_FLOAT")])

    def test_other_communicators(self):
        self.assert_reports(
            [
                mismatch("type=INT/FLOAT comm=split", comm="split"),
                mismatch("type=INT/FLOAT comm=inter", comm="inter"),
            ]
        )


class BufferingTest(CheckTest):
    ADVICE = (
        "A standard send returns before its receive is posted only if MPI buffers it, "
        "which --check does not."
    )

    def both_send(self, options, text, place):
        lines = [
            f"rank {rank} waits in {text} to rank {1 - rank}, tag 7, on {WORLD} {place}"
            for rank in (0, 1)
        ]
        return Case(f"send_first {options}", [ALL_STUCK, *lines, cycle(0, 1), self.ADVICE])

    def test_both_send_first(self):
        self.assert_reports([self.both_send("", "MPI_Send", send("Send"))], EVERYWHERE)
        self.assert_reports(
            [
                self.both_send("count=0", "MPI_Send", send("Send")),
                self.both_send("type=four_spread_ints", "MPI_Send", send("Send")),
                self.both_send("send=Sendrecv", "MPI_Sendrecv", send("Sendrecv")),
                self.both_send("send=Isend/Send_init", "MPI_Wait for a send", wait("Wait")),
            ]
        )

    def test_a_send_before_a_barrier(self):
        barrier = at("send_then_barrier", "Barrier")
        lines = [
            f"rank 0 waits in MPI_Send {TO} {send('Send')}",
            f"rank 1 waits in MPI_Barrier for rank 0 on {WORLD} {barrier}",
        ]
        expected = [ALL_STUCK, *lines, cycle(0, 1), self.ADVICE]
        self.assert_reports([Case("send_then_barrier", expected)])

    def test_on_a_subcommunicator_while_another_rank_polls(self):
        expected = [
            "tutti: deadlock: 2 of 3 ranks can never continue",
            "rank 1 waits in MPI_Send to rank 2 (0 in the communicator), tag 7, on split "
            + send("Send"),
            f"rank 2 waits in MPI_Send to rank 1, tag 7, on split {send('Send')}",
            cycle(1, 2),
            self.ADVICE,
        ]
        self.assert_reports([Case("send_first comm=split bystander=polls", expected, ranks=3)])

    def test_these_pass_without_the_check(self):
        self.flags = ()
        self.assert_silent(map(Case, ("send_first", "send_then_barrier", "tags_in_reverse")))


def changed(scene, rank, start, call="Wait", place=None):
    lines = [
        "tutti: check: a send buffer was changed while the send was in flight",
        f"rank {rank} starts {start}",
        f"rank {rank} has changed the buffer before MPI_{call} completes it {place or wait(call)}",
    ]
    return Case(scene, lines)


class ChangedBufferTest(CheckTest):
    def case(self, form, options="", call="Wait", to=TO):
        scene = f"change_in_flight send={form} wait={call} {options}"
        return changed(scene, 0, f"MPI_{form} {to} {send(form)}", call)

    def test_sends(self):
        long = self.case("Issend", "count=200000 at=123456")
        self.assert_reports([self.case("Isend"), long], EVERYWHERE)
        self.assert_reports(
            [
                self.case("Send_init"),
                self.case("Psend_init", "receive=Precv_init"),
                self.case("Isend", "type=four_spread_ints at=6", "Test"),
                self.case("Isend", "count=4 at=3", "Waitany"),
                self.case("Isend", "comm=inter", "Waitall", "to rank 1, tag 7, on inter"),
            ]
        )

    def test_a_later_start_of_a_persistent_send(self):
        scene = "change_between_starts"
        start = f"MPI_Send_init {TO} {at(scene, 'Send_init')}"
        self.assert_reports([changed(f"{scene} spoiled=2", 0, start, place=at(scene, "Wait"))])

    def test_collectives(self):
        self.assert_reports(
            changed(
                f"change_in_collective call={call}", 1, f"MPI_{call} on {WORLD} {collective(call)}"
            )
            for call in ("Iallreduce", "Ialltoall", "Igather", "Allreduce_init")
        )


class OverlapTest(CheckTest):
    def case(self, options, second):
        first = f"MPI_Irecv from rank 0, tag 1, on {WORLD} {at('two_receives', 'Irecv')}"
        lines = [f"rank 1 has not completed {first}", f"rank 1 calls {second}"]
        return Case(
            f"two_receives {options}", ["tutti: check: two receive buffers overlap", *lines]
        )

    def receiving(self, form, options=""):
        return self.case(f"receive={form} {options}", f"MPI_{form} {FROM} {receive(form)}")

    def test_two_receives(self):
        self.assert_reports([self.receiving("Irecv")], EVERYWHERE)
        self.assert_reports(
            [
                *map(self.receiving, ("Recv", "Recv_init", "Mrecv", "Imrecv", "Sendrecv")),
                self.receiving("Irecv", "count=4 at=3"),
                self.receiving("Irecv", "type=four_spread_ints at=6"),
            ]
        )

    def test_a_receive_and_a_collective(self):
        self.assert_reports(
            self.case(f"call={call}", f"MPI_{call} on {WORLD} {collective(call)}")
            for call in ("Bcast", "Iallreduce", "Allreduce_init")
        )

    def test_a_buffer_that_overlaps_itself(self):
        headline = "tutti: check: a receive buffer overlaps itself"
        receiving = f"rank 1 calls MPI_Recv {FROM} {receive('Recv')}"
        gathering = f"rank 0 calls MPI_Gatherv on {WORLD} {collective('Gatherv')}"
        self.assert_reports(
            [
                Case("transfer type=INT/one_int_twice count=2/1", [headline, receiving]),
                Case("collective call=Gatherv count=2 spacing=1", [headline, gathering]),
            ]
        )


class EpochTest(CheckTest):
    MPI_ERR_RMA_SYNC = 50
    NO_EPOCH = (
        "the window is in no access epoch; open one with MPI_Win_fence, MPI_Win_start, "
        "MPI_Win_lock or MPI_Win_lock_all"
    )

    def case(self, call, options="", reason=NO_EPOCH):
        line = f"rank 1: MPI_{call}: {reason} (MPI_ERR_RMA_SYNC), at {at('access_other', call)}"
        return Case(f"outside_an_epoch access={call} {options}", [f"tutti: {line}"])

    def verify(self, done, expected):
        self.assert_report(done, expected, self.MPI_ERR_RMA_SYNC)

    def test_before_any_epoch(self):
        self.play([self.case("Put")], self.verify, EVERYWHERE)

    def test_after_each_kind_of_epoch(self):
        unlocked = "target_rank is 0, whose window this rank has not locked"
        cases = [
            self.case("Get", "epoch=last_fence window=create"),
            self.case("Accumulate", "epoch=unlocked"),
            self.case("Fetch_and_op", "epoch=completed"),
            self.case("Rput", "epoch=own_lock", unlocked),
        ]
        self.play(cases, self.verify)

    def test_an_epoch_that_no_fence_closes(self):
        line = (
            "tutti: rank 1: MPI_Win_free: this rank has accessed the window since its last "
            "MPI_Win_fence, and no fence has closed that epoch (MPI_ERR_RMA_SYNC), at "
        ) + at("close_window", "Win_free")
        self.play([Case("outside_an_epoch access=Put epoch=unclosed_fence", [line])], self.verify)


def dropped(options, rank, start, ranks=2):
    lines = [
        "tutti: check: a request is never completed",
        f"rank {rank} starts {start}",
        f"rank {rank} calls MPI_Finalize without completing it {FINALIZE}",
    ]
    return Case(f"let_go {options}", lines, ranks)


class LeftOverTest(CheckTest):
    def test_receives_that_are_never_completed(self):
        def case(form, options=""):
            start = f"MPI_{form} {FROM} {receive(form)}"
            return dropped(f"receive={form} request=kept/dropped {options}", 1, start)

        self.assert_reports([case("Irecv")], EVERYWHERE)
        self.assert_reports([case("Irecv", "send=none"), case("Recv_init"), case("Imrecv")])

    def test_sends_and_collectives_that_are_never_completed(self):
        in_split = f"MPI_Send_init to rank 1, tag 7, on split {send('Send_init')}"
        cases = [
            dropped("send=Isend request=dropped/kept", 0, f"MPI_Isend {TO} {send('Isend')}"),
            dropped("send=Send_init request=dropped/kept comm=split", 2, in_split, ranks=3),
        ]
        for call in ("Ibarrier", "Allreduce_init"):
            start = f"MPI_{call} on {WORLD} {collective(call)}"
            cases.append(dropped(f"call={call} request=kept/dropped", 1, start))
        self.assert_reports(cases)

    def test_a_buffered_message_that_is_never_received(self):
        def case(sender, scene="transfer receive=none"):
            lines = [
                "tutti: check: a message is never received",
                f"rank {sender} sends it in MPI_Bsend to rank 1, tag 7 {send('Bsend')}",
                f"rank 1 calls MPI_Finalize without having received it {FINALIZE}",
            ]
            return Case(f"{scene} send=Bsend", lines, max(2, sender + 1))

        self.assert_reports([case(0)], EVERYWHERE)
        self.assert_reports(
            [case(2, "transfer receive=none comm=split"), case(0, "probed_but_not_received")]
        )

    def test_a_standard_message_that_is_never_received(self):
        def case(scene, waiting):
            lines = [
                f"rank 0 waits in {waiting}",
                f"rank 1 has entered MPI_Finalize {FINALIZE}",
                "The message from rank 0 with tag 7 is never received: rank 1 has entered "
                "MPI_Finalize.",
            ]
            return Case(f"{scene} receive=none", [ALL_STUCK, *lines])

        self.assert_reports([case("transfer", f"MPI_Send {TO} {send('Send')}")], EVERYWHERE)
        freed = f"MPI_Finalize for a send {TO} {FINALIZE}"
        self.assert_reports([case("let_go send=Isend request=freed/kept", freed)])


class LeakTest(CheckTest):
    def warning(self, what, call, where, verb="is"):
        origin = f"MPI_{call} at {at('leak', call)}"
        return f"tutti: check: warning: {what} from {origin} {verb} never freed, on {where}"

    def verify(self, done, expected):
        self.assertEqual((done.returncode, sorted(lines_of(done.stderr))), (0, sorted(expected)))

    def test_a_warning_for_each_line_that_leaks(self):
        communicator = [self.warning("the communicator", "Comm_dup", "2 ranks")]
        types = [
            self.warning("the datatype", "Type_vector", "rank 0"),
            self.warning("the datatype", "Type_dup", "rank 1"),
        ]
        cases = [
            Case("leak leak=Comm_dup", communicator),
            Case("leak leak=Type_vector/Type_dup", types),
        ]
        self.play(cases, self.verify, EVERYWHERE)

    def test_many_leaks_are_one_line(self):
        often = [self.warning("200 communicators", "Comm_split", "2 ranks", "are")]
        widely = [self.warning("the datatype", "Type_vector", "100 ranks")]
        cases = [
            Case("leak leak=Comm_split times=100", often),
            Case("leak leak=Type_vector", widely, ranks=100),
        ]
        self.play(cases, self.verify)

    def test_none_without_the_check(self):
        self.flags = ()
        self.assert_silent([Case("leak leak=Comm_dup")])
