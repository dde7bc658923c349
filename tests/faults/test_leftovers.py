"""Faults that show only when something is freed, or at the end of the job."""

import re

from playing import ALL_STUCK, EVERYWHERE, FINALIZE, REAL, WORLD, Case, FaultTest, at


class LeftoverTest(FaultTest):
    flags = ("--check",)

    def test_a_send_whose_request_and_communicator_are_freed(self):
        report = [
            ALL_STUCK,
            f"rank 0 waits in MPI_Finalize for a send to rank 1, tag 7, on copy {FINALIZE}",
            f"rank 1 has entered MPI_Finalize {FINALIZE}",
            "The message from rank 0 with tag 7 is never received: "
            "rank 1 has entered MPI_Finalize.",
        ]
        self.assert_reports([Case("send_on_freed_communicator", report)], EVERYWHERE)

    def test_a_send_buffer_that_is_unmapped(self):
        scene = "unmapped_in_flight"
        report = [
            "tutti: check: a send buffer was changed while the send was in flight",
            f"rank 0 starts MPI_Isend to rank 1, tag 7, on {WORLD} {at(scene, 'Isend')}",
            f"rank 0 has freed the buffer before MPI_Wait completes it {at(scene, 'Wait')}",
        ]
        self.assert_reports([Case(scene, report)])

    def test_partitions_and_persistent_collectives_that_nobody_takes(self):
        place = at("partitions_for_nobody", "Psend_init")
        partitions = [
            "tutti: check: a message is never received",
            f"rank 0 sends it in MPI_Psend_init to rank 1, tag 7 {place}",
            f"rank 1 calls MPI_Finalize without having received it {FINALIZE}",
        ]
        started = [
            "tutti: check: a collective is started on only some ranks",
            "rank 0 starts MPI_Bcast_init",
            f"rank 1 calls MPI_Finalize without having started it {FINALIZE}",
        ]
        cases = [
            Case("partitions_for_nobody", partitions),
            Case("started_on_the_root_only", started),
        ]
        self.assert_reports(cases, EVERYWHERE)

    def test_a_put_that_no_fence_follows(self):
        report = [
            "tutti: check: a one-sided call is in no closed epoch",
            "rank 1 calls MPI_Finalize with no MPI_Win_fence after its last access to a window "
            + FINALIZE,
        ]
        self.assert_reports([Case("put_and_leave", report)])

    def test_a_refused_put_ends_the_job_whatever_the_handler(self):
        done = self.finish(self.begin(Case("put_and_leave fence=no")))
        self.assertNotEqual(done.returncode, 0)
        place = re.escape(at("put_and_leave", "Put"))
        self.assertRegex(done.stderr, rf"rank 1: MPI_Put: .*MPI_ERR_RMA_SYNC.*{place}")

    def test_an_exchange_over_itself(self):
        report = [
            "tutti: check: the send buffer and the receive buffer of one call overlap",
            f"rank 1 calls MPI_Sendrecv to rank 0, tag 7, and from rank 0, tag 7, on {WORLD} "
            + at("exchange_over_itself", "Sendrecv"),
        ]
        self.assert_reports([Case("exchange_over_itself", report)])


class WaitingTest(FaultTest):
    def test_waiting_for_a_finalizing_rank_while_others_poll(self):
        report = [
            "tutti: deadlock: 2 of 4 ranks can never continue",
            f"rank 0 has entered MPI_Finalize {FINALIZE}",
            f"rank 1 waits in MPI_Recv from rank 0, tag 7, on {WORLD} "
            + at("finalizing_among_pollers", "Recv"),
        ]
        self.assert_reports([Case("finalizing_among_pollers", report, ranks=4)], EVERYWHERE)

    def test_only_sends_that_nobody_receives_are_dropped_at_the_end(self):
        cases = [Case(f"sends_left_behind slow={slow}") for slow in ("no", "no/yes", "yes/no")]
        self.assert_silent(cases, EVERYWHERE)

    def test_a_thread_that_a_signal_will_wake_is_no_deadlock(self):
        self.assert_silent([Case("threads_woken_by_a_signal")], REAL)
