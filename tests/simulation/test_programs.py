import os
import pty
import signal
import sys

from launching import BIN, MPIEXEC, PROBE, fields, read_until
from simulating import PLAIN, TUTTI, SimulationTest, host_platform

PYTHON_PROGRAM = f"""
import ctypes, subprocess, threading, time
before = time.time()
mpi = ctypes.CDLL("{BIN.parent}/lib/libmpi_abi.so.1")
mpi.MPI_Wtime.restype = ctypes.c_double
mpi.MPI_Init(None, None)
start = time.monotonic()
time.sleep(3600)
waiter = threading.Thread(target=threading.Event().wait, args=(0.01,))
waiter.start()
waiter.join()
took = f"{{mpi.MPI_Wtime():.0f}} {{time.monotonic() - start:.0f}}"
subprocess.run(["sleep", "0.1"], timeout=20)
print(took, 3600 <= time.time() - before < 3700)
mpi.MPI_Finalize()
"""


class ProgramTest(SimulationTest):
    def identities(self, *flags, command=(PROBE, "identity")):
        return fields(self.output_of(*flags, *command, input="A"))

    def test_each_rank_is_a_process_of_its_own(self):
        self.script("wrapper", f"#!/bin/sh\n{PROBE} identity\nexit $?\n")
        for command in ((PROBE, "identity"), ("./wrapper",), ("env", "A=1", PROBE, "identity")):
            rows = self.identities(
                "-n", 3, "--platform", "flat:2", "--per-node", 2, command=command
            )
            self.assertEqual(
                [" ".join(row.values()) for row in rows],
                ["0 3 0 node-0 2 1 65", "1 3 1 node-0 2 1 -1", "2 3 2 node-1 1 1 -1"],
            )

    def test_a_static_program_may_start_the_ranks(self):
        text = "#include <unistd.h>\nint main(int n, char** w) { return execv(w[1], w + 1); }"
        self.assertEqual(self.call("cc", "-static", self.script("s.c", text)).returncode, 0)
        rows = self.identities("--platform", "mesh:2x2", command=("./a.out", PROBE, "identity"))
        self.assertEqual([row["variable"] + row["own"] for row in rows], ["01", "11", "21", "31"])

    def test_a_script_may_run_programs_in_turn(self):
        self.script("wrapper", f"#!/bin/sh\n{PROBE}\nfor n in 1 2 3 4; do {PROBE} chatter; done\n")
        output = self.output_of("-n", 4, *PLAIN, "--compute", "off", "./wrapper")
        times = [float(line.split()[-1]) for line in output.splitlines() if "rank 0" in line]
        self.assertEqual(len(times), 12)
        self.assertEqual(times, sorted(times))

    def test_python(self):
        command = (sys.executable, self.script("p.py", PYTHON_PROGRAM))
        output = self.output_of("-n", 2, *PLAIN, "--compute", "off", *command)
        self.assertEqual(output, "3600 3600 True\n" * 2)

    def test_a_program_without_mpi_runs_in_rank_order(self):
        output = self.output_of("-n", 3, *PLAIN, "sh", "-c", "echo $TUTTI_RANK of $TUTTI_SIZE")
        self.assertEqual(output, "0 of 3\n1 of 3\n2 of 3\n")

    def test_a_real_job_can_start_inside(self):
        output = self.output_of("-n", 1, *PLAIN, MPIEXEC, "-n", 1, PROBE, "sample")
        self.assertEqual(output.splitlines()[:2], ["simulated 0", "runs 10"])

    def test_a_hostfile_places_the_ranks_and_wraps(self):
        (self.folder / "hosts").write_text("# two\r\nnode-5:2\r\n\r\nnode-1\r\n", "utf-16")
        rows = self.identities("-np", 4, *PLAIN, "-hostfile", "hosts")
        self.assertEqual([row["host"] for row in rows], ["node-5", "node-5", "node-1", "node-5"])


class EndingTest(SimulationTest):
    def test_a_failure_names_its_rank(self):
        self.assert_fails(self.scene(4, "crash"), 139, "rank 1 was killed by SIGSEGV")
        self.assert_fails(self.scene(4, "quit", 0), 1, "rank 1 exited .* without calling MPI_Fin")
        done = self.scene(4, "abort", 7)
        self.assert_fails(done, 7, "rank 1: MPI_Abort")
        self.assertEqual(done.stdout, "last words\n")

    def test_a_rank_that_skips_mpi_is_named(self):
        command = ("sh", "-c", f"[ $TUTTI_RANK = 2 ] || {PROBE} chatter")
        self.assert_fails(
            self.sim("-n", 3, *PLAIN, *command), 1, "rank 2 exited without .*MPI_Init"
        )

    def test_a_low_limit_on_files_is_explained(self):
        done = self.call("prlimit", "--fsize=1000000", TUTTI, "sim", *PLAIN, PROBE, "chatter")
        self.assertRegex(done.stderr, "^tutti: .*ulimit -f")
        self.assertIn(done.returncode, (1, 2))

    def test_limits_are_refused_by_name(self):
        done = self.scene(2, "fork")
        self.assertEqual(done.stdout, "child 1\n" * 2)
        self.assertIn("MPI_Barrier cannot be simulated in a forked process", done.stderr)
        done = self.sim("-n", 1, *PLAIN, "env", "-u", "LD_PRELOAD", PROBE, "work")
        self.assertIn("pass LD_PRELOAD on", done.stderr)
        self.assertNotEqual(done.returncode, 0)

    def deadlock(self, ranks, scene, flags=PLAIN):
        done = self.scene(ranks, scene, flags=flags)
        head, *lines = done.stderr.splitlines()
        self.assertEqual((done.returncode, head), (1, "tutti: deadlock: no rank can continue"))
        self.assertEqual(self.survivors(), [])
        return [" ".join(line.split()) for line in lines]

    def test_a_deadlock_names_calls_and_peers(self):
        finalizing, waiting, holding = self.deadlock(2, "wrong_tag")
        self.assertIn("rank 0 has entered MPI_Finalize", finalizing)
        self.assertIn("rank 1 waits in MPI_Recv from rank 0, tag 22, on MPI_COMM_WORLD", waiting)
        self.assertIn("rank 1 holds an unmatched message from rank 0 with tag 11", holding)
        self.assertIn(
            "rank 2 waits in MPI_Ssend to rank 0, tag 5", self.deadlock(3, "send_cycle")[2]
        )
        self.assertIn("MPI_Probe from any rank, any tag", self.deadlock(1, "probe_in_vain")[0])
        self.assertIn("MPI_Recv from rank 1, tag 3", self.deadlock(2, "threads_deadlock")[0])

    def test_a_large_deadlock_fits_a_screen_and_shows_the_odd_rank(self):
        lines = self.deadlock(200, "skipped_barrier", flags=("--platform", "flat:200"))
        self.assertLess(len(lines), 25)
        self.assertRegex(lines[0], "^ranks 0-1.* wait in MPI_Barrier for rank 199")
        self.assertIn("rank 199 waits in MPI_Recv from rank 0, tag 1,", "\n".join(lines))

    def test_a_timeout_ends_it(self):
        done = self.scene(3, "hang", flags=(*PLAIN, "--timeout", 0.2))
        self.assertEqual(done.returncode, 124)
        self.assertRegex(done.stderr, r"\Atutti: .*timed out after 0.2 s\n(  rank \d  .*\n){3}\Z")
        self.assertEqual(self.survivors(), [])

    def test_no_signal_leaves_a_rank_behind(self):
        for number, status in ((signal.SIGTERM, 143), (signal.SIGINT, -2), (signal.SIGKILL, -9)):
            process = self.start(TUTTI, "sim", "-n", 4, *PLAIN, PROBE, "hang")
            read_until(process.stdout.fileno(), b"hanging")
            process.send_signal(number)
            self.assertEqual(process.wait(), status)
            self.assert_soon(lambda: not self.survivors())

    def at_terminal(self, scene):
        reader, writer = pty.openpty()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.start(TUTTI, "sim", "-n", 2, *PLAIN, PROBE, scene, stdout=writer, stderr=writer)
        return reader

    def test_a_terminal_shows_progress_and_the_result(self):
        self.assertIn(b"hanging\r\n", read_until(self.at_terminal("hang"), b"2 ranks running", 2))
        text = read_until(self.at_terminal("flops"), b"capacity", 3).decode()
        self.assertRegex(text, r"(?s)rank1 2.*simulated time 2.0.. s on 2 ranks.*computing .*75%")


class RefusalTest(SimulationTest):
    def refuses(self, pattern, *flags):
        self.assert_fails(self.sim(*flags, PROBE, "chatter"), 2, pattern)

    def test_bad_flags(self):
        self.refuses("--platform is missing", "-n", 2)
        self.refuses("no flag --nodes", "--nodes", 2)
        self.refuses('-n is "0"', "-n", 0, *PLAIN)
        self.refuses('--seed is "x"', *PLAIN, "--seed", "x")
        self.refuses('no model "ns3"', *PLAIN, "--model", "ns3")
        self.refuses("--latency: .*1parsec", *PLAIN, "--latency", "1parsec")
        self.refuses("--explore needs --compute off", *PLAIN, "--explore=2", "--compute=measured")
        self.refuses("cannot write no/s.json", *PLAIN, "--summary", "no/s.json")
        self.assert_fails(self.sim(*PLAIN, "./nothing"), 127, "cannot run ./nothing")

    def test_bad_machines(self):
        self.refuses('"tours:4x4" is no machine', "--platform", "tours:4x4")
        self.refuses("cannot read p.xml", "--platform", "p.xml")
        self.refuses("9 ranks do not fit .* try --per-node 2", "-n", 9, *PLAIN)
        self.refuses("too many: each is a process", "-n", 2**24, "--platform", "torus:256x256x256")
        self.refuses("too many: each is a process", "--platform", "torus:256x256x256")
        self.script("hosts", "node-0\nnode-8\n")
        self.refuses('hosts:2: there is no host "node-8"', *PLAIN, "--hostfile", "hosts")
        self.script(
            "p.xml", host_platform(config='<config><prop id="smpi/oss" value="1"/></config>')
        )
        self.refuses("p.xml:2: smpi/oss: .*no such setting", "--platform", "p.xml")

    def test_a_missing_route(self):
        self.script("p.xml", host_platform())
        done = self.sim("--platform", "p.xml", PROBE, "chatter")
        self.assert_fails(done, 1, "p.xml:3: .*no route")
