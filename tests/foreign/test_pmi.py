"""The PMI-1 client and the meeting of a host's ranks, against a server that can misbehave."""

import collections
import contextlib
import os
import shutil
import socket
import struct
import sys
import threading

from jobs import HUNG, PROBE, JobTest, column, finish


class Server:
    """`replies` overrides the bytes that answer a command, or the get of a key. None hangs up."""

    def __init__(self, size, mapping="(vector,(0,1,1))", value_limit=1024, replies=None):
        self.size = size
        self.value_limit = value_limit
        self.replies = replies or {}
        self.visible = {"PMI_process_mapping": mapping} if mapping else {}
        self.pending = {}
        self.requests = collections.defaultdict(list)
        self.barrier = threading.Barrier(size, self.end_barrier, HUNG)
        self.on_barrier = lambda: None
        self.threads = []

    def end_barrier(self):
        self.visible |= self.pending
        self.on_barrier()

    def serve(self, rank, connection):
        self.threads.append(threading.Thread(target=self.converse, args=(rank, connection)))
        self.threads[-1].start()

    def converse(self, rank, connection):
        with connection, connection.makefile() as lines, contextlib.suppress(ConnectionError):
            for line in lines:
                request = dict(field.split("=") for field in line.split())
                self.requests[rank].append(request)
                name = request["key" if request["cmd"] == "get" else "cmd"]
                reply = (
                    self.replies[name] if name in self.replies else self.answer(**request).encode()
                )
                if reply is None:
                    return
                connection.sendall(reply)

    def answer(self, cmd, key="", value="", **_):
        if cmd == "put":
            if len(value) >= self.value_limit or key in self.pending:
                return "cmd=put_result rc=1\n"
            self.pending[key] = value
        if cmd == "barrier_in":
            self.barrier.wait()
        if cmd == "get":
            found = f"rc=0 value={self.visible[key]}" if key in self.visible else "rc=-1"
            return f"cmd=get_result {found}\n"
        return {
            "init": "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n",
            "get_maxes": f"cmd=maxes kvsname_max=256 keylen_max=64 vallen_max={self.value_limit}\n",
            "get_my_kvsname": "cmd=my_kvsname kvsname=store\n",
            "get_appnum": "cmd=appnum appnum=-1\n",
            "get_universe_size": "cmd=universe_size size=77\n",
            "put": "cmd=put_result rc=0\n",
            "barrier_in": "cmd=barrier_out\n",
            "finalize": "cmd=finalize_ack\n",
            "abort": "",
        }[cmd]

    def count(self, rank, command):
        return sum(request["cmd"] == command for request in self.requests[rank])

    def invitation(self):
        """The name of rank 0's socket, and its password."""
        return bytes.fromhex(self.visible["tutti-meeting-0-0"].removesuffix(".")).split()


class Pmi(JobTest):
    def run_job(self, server, *steps, wrapper=lambda rank: ()):
        ranks = []
        for rank in range(server.size):
            ours, theirs = socket.socketpair()
            with theirs:
                variables = {"PMI_FD": theirs.fileno(), "PMI_RANK": rank, "PMI_SIZE": server.size}
                command = (*wrapper(rank), PROBE, *steps)
                ranks.append(self.start(*command, env=variables, pass_fds=[theirs.fileno()]))
            server.serve(rank, ours)
        results = [finish(rank) for rank in ranks]
        for thread in server.threads:
            thread.join()
        return results

    def output_of(self, server, *steps, **options):
        return "".join(map(self.assert_succeeds, self.run_job(server, *steps, **options)))

    def need_namespaces(self):
        if not shutil.which("unshare") or self.call("unshare", "--uts", "true").returncode != 0:
            self.skipTest("there is no right to make namespaces")

    def test_facts(self):
        output = self.output_of(Server(6, "(vector,(0,2,2),(2,1,1))"), "facts", "stop")
        self.assertEqual(column(output, "host"), [0, 0, 1, 1, 2, 0])
        self.assertEqual(column(output, "local"), [3, 3, 2, 2, 1, 3])
        self.assertEqual((column(output, "app"), column(output, "universe")), ([0] * 6, [77] * 6))
        self.assertEqual(len(set(column(output, "job"))), 1)
        other_job = self.output_of(Server(2), "facts", "stop")
        self.assertNotEqual(column(other_job, "job")[0], column(output, "job")[0])

    def test_requests_do_not_grow_with_the_job(self):
        for hosts in (3, 6):
            server = Server(4 * hosts, f"(vector,(0,{hosts},4))")
            self.output_of(server, "cards", "stop")
            self.assertEqual(max(server.count(rank, "get") for rank in range(4 * hosts)), 5)
            self.assertEqual(server.count(0, "barrier_in"), 2)

    def test_cards_fit_any_limit_on_values(self):
        for limit in (2, 64, 769, 770):
            self.output_of(Server(2, "(vector,(0,2,1))", limit), "cards", "stop")

    def test_mapping_that_is_missing_or_unreadable(self):
        for mapping in (None, "(tensor,3)"):
            server = Server(5, mapping)
            self.assertEqual(column(self.output_of(server, "facts", "stop"), "local"), [5] * 5)
            self.assertEqual(server.count(4, "get"), 4)

    def test_hosts_are_told_apart_without_a_mapping(self):
        self.need_namespaces()

        def wrapper(rank):
            return ("unshare", "--uts", "sh", "-c", f'hostname host{rank % 2}; exec "$@"', "sh")

        output = self.output_of(Server(3, None), "facts", "stop", wrapper=wrapper)
        self.assertEqual((column(output, "host"), column(output, "local")), ([0, 1, 0], [2, 1, 2]))

    def test_cores_are_those_of_all_ranks_together(self):
        cpus = sorted(os.sched_getaffinity(0))[:2]
        alone = self.call("taskset", "-c", f"{cpus[0]},{cpus[-1]}", PROBE, "facts")
        for pins, cores in (
            ([cpus[0]] * 2, [1]),
            ([cpus[0], cpus[-1]], column(alone.stdout, "cores")),
        ):
            output = self.output_of(
                Server(2),
                "facts",
                "stop",
                wrapper=lambda rank, on=pins: ("taskset", "-c", on[rank]),
            )
            self.assertEqual(column(output, "cores"), cores * 2)

    def test_one_finalize_after_starting_again(self):
        server = Server(2)
        self.output_of(server, "stop", "start", "cards", "stop")
        self.assertEqual(server.count(1, "finalize"), 1)
        self.assertEqual(server.requests[1][-1], {"cmd": "finalize"})

    def test_exit_after_starting_again(self):
        server = Server(2)
        self.assert_fails(self.run_job(server, "stop", "start")[1], "without calling MPI_Finalize")
        self.assertEqual(server.count(1, "finalize"), 0)
        self.assertEqual(server.requests[1][-1], {"cmd": "abort", "exitcode": "1"})

    def test_server_that_hangs_up_at_finalize(self):
        self.output_of(Server(2, replies={"finalize": None}), "stop")

    def test_abort_while_another_thread_waits(self):
        server = Server(2, "(vector,(0,2,1))")
        server.on_barrier = lambda: server.replies.update(barrier_in=b"")
        done = self.run_job(server, "abort", "stop")[0]
        self.assertEqual((done.returncode, done.stderr), (9, "tutti: the second thread gives up\n"))
        self.assertIn({"cmd": "abort", "exitcode": "9"}, server.requests[0])

    def test_bad_replies(self):
        for name, reply, pattern in (
            ("init", None, "hung up before its PMI reply response_to_init"),
            ("init", b"cmd=response_to_init rc=-1\n", "refused a PMI request: .*rc=-1"),
            ("init", b"\x00\xff\x1b[2J\n", r'reply "\?\?\?\[2J" is not'),
            ("init", b"x" * 2**21, 'reply "x{100}" is not'),
            ("get_maxes", b"cmd=maxes keylen_max=64\n", "keylen_max=64. is not"),
            ("get_maxes", b"cmd=maxes keylen_max=64 vallen_max=1\n", "vallen_max=1. is not"),
            ("get_appnum", b"cmd=appnum appnum=one\n", "appnum=one. is not"),
            ("get_my_kvsname", b"cmd=maxes\n", "cmd=maxes. is not"),
            ("barrier_in", b"cmd=barrier_out rc=5\n", "refused a PMI request: .*rc=5"),
            ("barrier_in", None, "hung up before its PMI reply barrier_out"),
            ("tutti-job-0-0", b"cmd=get_result rc=1\n", 'no "job" from rank 0'),
            ("tutti-job-0-0", b"cmd=get_result rc=0 value=zz.\n", "value=zz.. is not"),
            ("tutti-job-0-0", b"cmd=get_result rc=0 value=313.\n", "value=313.. is not"),
            ("tutti-job-0-0", b"cmd=get_result rc=0 value=3131\n", "value=3131. is not"),
        ):
            with self.subTest(pattern):
                server = Server(2, "(vector,(0,2,1))", replies={name: reply})
                self.assert_fails(self.run_job(server, "stop")[1], pattern)

    def test_limit_on_keys_is_kept(self):
        server = Server(2, None, replies={"get_maxes": b"cmd=maxes keylen_max=8 vallen_max=99\n"})
        self.assert_fails(self.run_job(server, "stop")[1], "limit of 8 on PMI keys")

    def test_strangers_neither_join_nor_stall(self):
        server = Server(3)
        strangers = []

        def intrude():
            name, password = server.invitation()
            hello = struct.pack("III", 0, 0, 1) + bytes(len(password))
            for message in (None, b"garbage", hello):
                stranger = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
                stranger.connect(b"\0" + name)
                if message:
                    stranger.send(message)
                strangers.append(stranger)

        server.on_barrier = intrude
        self.assertEqual(column(self.output_of(server, "facts", "stop"), "local"), [3] * 3)
        self.assertEqual(len(strangers), 3)
        for stranger in strangers:
            with contextlib.suppress(ConnectionResetError):
                self.assertEqual(stranger.recv(100), b"")

    def test_another_user_is_turned_away_despite_the_password(self):
        if os.geteuid() != 0:
            self.skipTest("only root can be two users")
        client = """if True:
            import contextlib, os, socket, struct, sys
            os.setuid(65534)
            leader = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            leader.connect("\\0" + sys.argv[1])
            leader.send(struct.pack("III", 0, 0, 1) + sys.argv[2].encode())
        """
        server = Server(2)
        calls = []
        server.on_barrier = lambda: calls.append(
            self.call(sys.executable, "-c", client, *map(bytes.decode, server.invitation()))
        )
        # If the leader heard that hello, it would end the job over its version.
        self.assertEqual(column(self.output_of(server, "facts", "stop"), "local"), [2, 2])
        self.assert_succeeds(calls[0])

    def test_leader_out_of_reach(self):
        server = Server(2, "(vector,(0,2,1))")
        # Rank 0 is told of two hosts, and so does not wait for rank 1, which is told of one.
        answer = server.answer
        server.pending["tutti-meeting-0-0"] = f"{self.folder} password".encode().hex() + "."

        def two_faced(cmd, key="", **rest):
            if key == "PMI_process_mapping" and threading.current_thread() is not server.threads[0]:
                return "cmd=get_result rc=0 value=(vector,(0,1,2))\n"
            return answer(cmd, key, **rest)

        server.answer = two_faced
        done = self.run_job(server, "stop")[1]
        self.assert_fails(done, "rank 1 on .* cannot reach rank 0, .* network namespace")
        self.assertEqual(server.requests[1][-1], {"cmd": "abort", "exitcode": "1"})
