"""The standard streams of ranks on other hosts."""

import fcntl
import os
import random
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

from hosting import HostsTest, status_of
from launching import HUNG, MPIEXEC, PROBE, read_until
from test_output import WRITER

TREE = ("--host", "a,localhost,b:2", "--fan-out", 1)


class Streams(HostsTest):
    def test_lines_stay_whole(self):
        for count, length in ((5000, 70), (3, 500_000)):
            lines = self.lines_of(*TREE, sys.executable, "-c", WRITER, count, length)
            expected = [str(rank) * length for rank in range(4) for _ in range(count)]
            self.assertTrue(lines == expected, f"lines of {length} bytes were mixed")

    def test_tags(self):
        done = self.mpiexec(*TREE, "-l", "sh", "-c", r"printf 'a\n\nb'; echo c >&2")
        expected = [f"[{rank}] {text}" for rank in "0123" for text in ("", "a", "b")]
        self.assertEqual(sorted(done.stdout.splitlines()), expected)
        self.assertEqual(sorted(done.stderr.splitlines()), [f"[{rank}] c" for rank in "0123"])

    def test_input_reaches_rank_0_and_passes_unchanged(self):
        data = random.Random(1).randbytes(3_000_000)
        (self.folder / "in").write_bytes(data)
        for hosts in ("a:2,localhost", "localhost,a"):
            command = (MPIEXEC, *self.reach, "--host", hosts, "cat")
            self.call("sh", "-c", '"$@" <in >out', "sh", *command)
            self.assertTrue((self.folder / "out").read_bytes() == data)

    def test_input_that_nobody_reads(self):
        with Path("/dev/zero").open("rb") as endless:
            job = self.launch(*TREE, "sleep", 0.1, stdin=endless)
        self.assertEqual(job.wait(HUNG), 0)
        self.assertEqual(self.survivors(), [])

    def test_report_follows_what_the_rank_wrote(self):
        command = ("sh", "-c", "echo 1; echo 2 >&2; printf 3; exit 1")
        done = self.mpiexec("--host", "a", *command, stderr=subprocess.STDOUT)
        self.assertEqual(done.stdout, "1\n2\n3\ntutti: host a: rank 0 exited with status 1\n")

    def test_prompt_appears(self):
        job = self.launch("-l", "--host", "a", "sh", "-c", "printf 'n? '; read n; echo got $n")
        self.assertEqual(read_until(job.stdout.fileno(), b"n? "), b"[0] n? ")
        self.assertEqual(job.communicate("5\n", timeout=HUNG)[0], "got 5\n")

    def test_stalled_reader_loses_nothing_and_fills_no_memory(self):
        size = 40_000_000
        writer = ("sh", "-c", f"yes {'x' * 99} | head -c {size}")
        job = self.launch("--host", "a,b", "--fan-out", 1, "--fault-seconds", 2, *writer)
        time.sleep(2.1)
        for process in self.survivors():
            self.assertLess(int(status_of(process, "VmHWM")), 16 * 1024)
        blocks = iter(lambda: os.read(job.stdout.fileno(), 1 << 20), b"")
        self.assertEqual(sum(map(len, blocks)), 2 * size)
        self.assertEqual(job.wait(HUNG), 0)

    def test_reader_that_goes_away(self):
        job = self.launch(*TREE, "yes")
        job.stdout.close()
        self.assertEqual(job.wait(HUNG), 128 + signal.SIGPIPE)
        self.assertEqual(self.survivors(), [])


class Terminal(HostsTest):
    def in_terminal(self, *command):
        keyboard, terminal = os.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        termios.tcsetwinsize(terminal, (33, 111))

        def take_terminal():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            for number in (signal.SIGINT, signal.SIGTSTP):
                signal.signal(number, signal.SIG_DFL)

        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        job = self.start(*command, start_new_session=True, preexec_fn=take_terminal, **streams)
        return job, keyboard

    def test_rank_0_reads_the_keyboard(self):
        for host in ("a", "localhost"):
            job, keyboard = self.in_terminal(
                *(MPIEXEC, *self.reach, "--host", host),
                *("sh", "-c", "printf 'n? '; read n; echo got $n", ":", "--host", "b", "cat"),
            )
            read_until(keyboard, b"n? ")
            os.write(keyboard, b"5\n")
            self.assertEqual(read_until(keyboard, b"got 5\r\n"), b"5\r\ngot 5\r\n")
            self.assertEqual(job.wait(HUNG), 0)

    def test_ranks_write_to_a_terminal_of_the_same_size(self):
        _, keyboard = self.in_terminal(MPIEXEC, *self.reach, *TREE, "sh", "-c", "stty size <&1")
        self.assertEqual(read_until(keyboard, b"\r\n", 4), b"33 111\r\n" * 4)

    def test_control_c_reaches_every_rank(self):
        steps = (f"block={signal.SIGINT}", "say=ready", "await")
        job, keyboard = self.in_terminal(MPIEXEC, *self.reach, *TREE, PROBE, *steps)
        read_until(keyboard, b"ready\r\n", 4)
        os.write(keyboard, b"\x03")
        read_until(keyboard, b"signal 2\r\n", 4)
        self.assertEqual(job.wait(HUNG), -signal.SIGINT)
        self.assertEqual(self.survivors(), [])

    def test_control_z_suspends_the_job_for_any_time(self):
        shell = '"$@"; read resume; fg >/dev/null'
        rank = ("sh", "-c", "echo $$; read line; echo got $line.")
        job, keyboard = self.in_terminal(
            *("sh", "-mc", shell, "sh", MPIEXEC, *self.reach, "--fault-seconds", 2),
            *("--host", "a", *rank, ":", "--host", "localhost", "true"),
        )
        process = int(read_until(keyboard, b"\n"))
        os.write(keyboard, b"\x1a")
        self.assert_soon(lambda: status_of(process, "State") == "T")
        time.sleep(2.1)
        os.write(keyboard, b"for the shell\n")
        self.assert_soon(lambda: status_of(process, "State") != "T")
        os.write(keyboard, b"5\n")
        read_until(keyboard, b"got 5.")
        self.assertEqual(job.wait(HUNG), 0)

    def test_job_in_the_background_leaves_the_keyboard_alone(self):
        job, keyboard = self.in_terminal(
            *("sh", "-mc", '"$@" & wait $!', "sh", MPIEXEC, *self.reach, "--host", "a"),
            *("sh", "-c", "sleep 0.1; echo done"),
        )
        read_until(keyboard, b"done\r\n")
        self.assertEqual(job.wait(HUNG), 0)
