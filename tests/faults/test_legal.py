"""Legal programs that look like wrong ones. Nothing is said of them."""

import contextlib
import os
import signal
import time

from launching import read_until
from playing import EVERYWHERE, REAL, Case, FaultTest, on_one_host, on_two_hosts, simulated

# More than the time in which a deadlock must be found. A slow machine only makes a test weaker.
PATIENCE = 3


class WaitingTest(FaultTest):
    def test_what_only_takes_time(self):
        """In one test, so that the jobs sleep side by side."""
        everywhere = [
            Case("transfer slow=yes/no"),
            Case("transfer late_to_start=0"),
            Case("collective call=Allreduce slow=no/yes", ranks=3),
            Case("either_of_two", ranks=3),
            Case("polling poll=Test/none naps=yes"),
            Case("threads_late_sender"),
            Case("callback_in_finalize callback=sends slow=yes/no"),
            Case("transfer send=Bsend count=200000 slow=no/yes"),
        ]
        others = [
            Case("transfer slow=no/yes send=Issend wait=Waitall"),
            Case("transfer slow=no/yes", flags=("--check",)),
            Case("collective slow=no/yes"),
            Case("lock_is_held slow=yes"),
            Case("either_of_two source=any", ranks=3),
            Case("polling poll=Iprobe naps=yes"),
            Case("polling poll=Test/none"),
        ]
        self.assert_silent(everywhere, [on_two_hosts])
        self.assert_silent(everywhere + others, [on_one_host])
        self.assert_silent(everywhere + others)

    def test_what_waits_for_the_world_outside(self):
        """A thread that reads, a port with no client yet, and a rank that is stopped."""
        readers = [self.begin(Case("threads_late_sender thread=reads"), place) for place in REAL]
        servers = [self.begin(Case("accept"), place) for place in REAL]
        with contextlib.ExitStack() as stack:
            stopped = [stack.enter_context(self.with_stopped_receiver(place)) for place in REAL]
            clients = [self.connect_to(server) for server in servers]
            time.sleep(PATIENCE)
        for job in readers:
            self.assert_report(self.finish(job, "\n"), [], status=0)
        for job in (*clients, *servers, *stopped):
            self.assert_report(self.finish(job), [], status=0)

    def connect_to(self, server):
        client = self.begin(Case("connect", ranks=1, flags=("--interface", "lo")), on_one_host)
        client.stdin.write(read_until(server.stdout.fileno(), b"\n").decode())
        client.stdin.flush()
        return client

    @contextlib.contextmanager
    def with_stopped_receiver(self, place):
        """Each rank then waits for the other, and the stopped one has its message coming."""
        job = self.begin(Case("linger"), place)
        receiver = int(read_until(job.stdout.fileno(), b"\n").split()[2])
        os.kill(receiver, signal.SIGSTOP)
        job.stdin.write("\n")
        job.stdin.flush()
        yield job
        os.kill(receiver, signal.SIGCONT)


class CheckedTest(FaultTest):
    flags = ("--check",)

    def test_signatures_that_match(self):
        messages = [
            "type=INT/PACKED count=4/16",
            "type=PACKED/INT count=16/4",
            "count=3/8",
            "type=INT/four_spread_ints count=3/1",
            "type=INT/int_double",
            "type=INT/2INT count=4/2",
            "type=INT/FLOAT count=0/1",
            "type=double_int/DOUBLE_INT",
            "type=one_int_twice/INT count=1/2",
            "type=many_ints_then_int/INT count=1/30001",
            "type=INT/many_ints_then_float count=30000/1",
            "type=four_ints/four_spread_ints send=Psend_init receive=Precv_init",
        ]
        self.assert_silent([Case(f"transfer {options}") for options in messages])
        self.assert_silent([Case("packed_for_real"), Case("transfer count=3/8")], EVERYWHERE)

    def test_collectives_that_match(self):
        calls = [
            "call=Bcast type=INT/four_spread_ints count=4/1",
            "call=Bcast type=INT/PACKED count=4/16",
            "call=Bcast type=INT/FLOAT count=0",
            "call=Alltoall type=four_ints/2INT count=1/2",
            "call=Gatherv spacing=2",
            "call=Ibcast then=Barrier",
            "call=Bcast comm=inter root=0/ROOT",
            "call=Allgather comm=split type=INT/four_ints count=4/1",
        ]
        self.assert_silent([Case(f"collective {options}", ranks=3) for options in calls])

    def test_a_user_operation_at_different_addresses(self):
        case = Case("collective call=Allreduce op=add/add_backwards", ranks=3)
        self.assert_silent([case], EVERYWHERE)

    def test_sends_that_need_no_buffering_or_ask_for_it(self):
        scenes = ["send_first send=Bsend", "send_first send=Ibsend", "send_then_barrier send=Bsend"]
        self.assert_silent([Case(scene) for scene in scenes])

    def test_changes_to_memory_that_is_not_in_flight(self):
        scenes = [
            "change_in_flight send=Isend when=after",
            "change_in_flight send=Isend type=four_spread_ints at=1",
            "change_in_flight send=Isend count=4 at=4",
            "change_in_flight send=Bsend",
            "change_in_flight send=Psend_init receive=Precv_init when=after",
            "change_between_starts",
        ]
        self.assert_silent([Case(scene) for scene in scenes])

    def test_buffers_that_do_not_overlap_or_are_only_read(self):
        scenes = [
            "two_receives type=four_spread_ints at=1",
            "two_receives type=four_spread_ints at=1 receive=Irecv",
            "two_receives count=4 at=4",
            "two_receives count=0",
            "two_sends_of_one_buffer send=Isend receive=Irecv",
        ]
        self.assert_silent([Case(scene) for scene in scenes])

    def test_requests_that_are_freed_or_cancelled(self):
        scenes = [
            "let_go send=Isend receive=Irecv request=freed/kept",
            "let_go send=Issend receive=Irecv request=kept/freed",
            "let_go send=Send_init receive=Recv_init request=freed",
            "cancelled_receive receive=Irecv",
            "cancelled_receive receive=Recv_init",
        ]
        self.assert_silent([Case(scene) for scene in scenes], (simulated, on_one_host))
        self.assert_silent([Case(scenes[0])], [on_two_hosts])
