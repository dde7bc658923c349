"""The ranks' standard streams."""

import fcntl
import os
import random
import signal
import subprocess
import sys
import termios
from pathlib import Path

from launching import HUNG, MPIEXEC, PROBE, LauncherTest, read_until

# Writes argv[1] lines of argv[2] copies of the rank, in pieces that ignore the lines' ends.
WRITER = """if True:
    import os, sys
    text = (os.environ["TUTTI_RANK"].encode() * int(sys.argv[2]) + b"\\n") * int(sys.argv[1])
    for start in range(0, len(text), 3001):
        os.write(1, text[start : start + 3001])
"""


class Streams(LauncherTest):
    def test_lines_stay_whole(self):
        for count, length in ((5000, 70), (3, 500_000)):
            lines = self.lines_of("-n", 4, sys.executable, "-c", WRITER, count, length)
            expected = [str(rank) * length for rank in range(4) for _ in range(count)]
            self.assertTrue(lines == expected, f"lines of {length} bytes were mixed")

    def test_tags(self):
        command = ("sh", "-c", r"printf 'a\n\nb'; echo c >&2")
        for flag in ("--tag-output", "-l", "-prepend-rank"):
            done = self.mpiexec("-n", 2, flag, *command)
            expected = [f"[{rank}] {text}" for rank in "01" for text in ("", "a", "b")]
            self.assertEqual(sorted(done.stdout.splitlines()), expected)
            self.assertEqual(sorted(done.stderr.splitlines()), ["[0] c", "[1] c"])

    def test_one_writers_bytes_pass_unchanged(self):
        data = random.Random(1).randbytes(1_000_000)
        (self.folder / "in").write_bytes(data)
        self.call("sh", "-c", f"{MPIEXEC} -n 3 cat <in >out")
        self.assertTrue((self.folder / "out").read_bytes() == data)

    def test_joined_streams_keep_their_order(self):
        command = ("sh", "-c", "echo 1; echo 2 >&2; printf 3; exit 1")
        done = self.mpiexec("-n", 1, *command, stderr=subprocess.STDOUT)
        self.assertEqual(done.stdout, "1\n2\n3\ntutti: rank 0 exited with status 1\n")

    def test_prompt_appears(self):
        job = self.start(MPIEXEC, "-l", "-n", 1, "sh", "-c", "printf 'n? '; read n; echo got $n")
        self.assertEqual(read_until(job.stdout.fileno(), b"n? "), b"[0] n? ")
        self.assertEqual(job.communicate("5\n", timeout=HUNG)[0], "got 5\n")

    def test_unfinished_line_does_not_stall_other_ranks(self):
        job = self.start(
            *(MPIEXEC, "sh", "-c", "printf 'n? '; read n; touch go; cat", ":"),
            *("sh", "-c", "until [ -e go ]; do sleep 0.01; done; seq 100000"),
        )
        read_until(job.stdout.fileno(), b"n? ")
        print(file=job.stdin, flush=True)
        self.assertTrue(read_until(job.stdout.fileno(), b"\n100000\n").startswith(b"\n1\n2\n"))

    def test_only_rank_0_gets_input(self):
        lines = self.lines_of("-n", 3, "-l", "cat", input="one\ntwo\n")
        self.assertEqual(lines, ["[0] one", "[0] two"])

    def test_memory_is_bounded(self):
        job = self.start(MPIEXEC, "-n", 2, "cat", "/dev/zero")
        for _ in range(2000):
            self.assertTrue(os.read(job.stdout.fileno(), 65536))
        status = Path(f"/proc/{job.pid}/status").read_text()
        self.assertLess(int(status.partition("VmHWM:")[2].split()[0]), 32 * 1024)

    def test_reader_that_goes_away(self):
        job = self.start(MPIEXEC, "-n", 2, "yes")
        job.stdout.close()
        self.assertEqual(job.wait(HUNG), 128 + signal.SIGPIPE)
        self.assertEqual(self.survivors(), [])

    def test_full_disk(self):
        done = self.call("sh", "-c", f"{MPIEXEC} -n 1 echo lost >/dev/full")
        self.assert_fails(done, 1, "cannot write to standard output: No space")

    def test_closed_streams(self):
        done = self.call("sh", "-c", f"{MPIEXEC} -n 2 {PROBE} join facts finalize <&- >&- 2>&-")
        self.assertEqual(done.returncode, 0)

    def test_destination_that_does_not_block(self):
        output = self.output_of(
            "-n", 2, "seq", 200000, preexec_fn=lambda: os.set_blocking(1, False)
        )
        self.assertEqual(output.count("\n"), 400000)


class Buffering(LauncherTest):
    def until_killed(self, *steps, wrapper=()):
        done = self.mpiexec("-n", 1, *wrapper, PROBE, *steps, f"raise={signal.SIGKILL.value}")
        self.assertEqual(done.returncode, 128 + signal.SIGKILL)
        return done.stdout

    def test_lines_survive_a_crash(self):
        self.assertEqual(self.until_killed("join", "line=a", "line=b", "buffer=c"), "a\nb\n")

    def test_stream_that_was_used_before_joining(self):
        self.assertEqual(self.until_killed("line=a", "join"), "a\n")
        self.assertEqual(self.until_killed("say=a", "join", "line=b"), "a\nb\n")

    def test_lines_survive_another_ranks_abort(self):
        done = self.mpiexec("-n", 3, PROBE, "join", "line=a", "barrier", "1:abort=3", "hang")
        self.assertEqual((done.returncode, done.stdout), (3, "a\n" * 3))

    def test_unbuffered_stream_stays_so(self):
        # stdbuf preloads a library, which AddressSanitizer refuses by default.
        self.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"
        self.assertEqual(self.until_killed("join", "buffer=a", wrapper=("stdbuf", "-o0")), "a")

    def test_redirected_rank_keeps_its_full_buffer(self):
        for redirection in (">out", "| cat >out"):
            command = f"{PROBE} join finalize line=a raise={signal.SIGKILL.value} {redirection}"
            self.mpiexec("-n", 1, "sh", "-c", command)
            self.assertEqual((self.folder / "out").read_text(), "")

    def test_line_cut_by_a_block_waits_for_its_end(self):
        # Rank 1's fragment is shown later than one of rank 0 would be.
        self.script("block", "a" * 4000 + "\n" + "b" * 95)
        os.mkfifo(self.folder / "hold")
        job = self.start(
            *(MPIEXEC, "sh", "-c", "cat block; touch go; read n; echo end", ":"),
            *("sh", "-c", "until [ -e go ]; do sleep 0.01; done; printf other; read n <hold"),
        )
        self.assertEqual(read_until(job.stdout.fileno(), b"other"), b"a" * 4000 + b"\nother")
        (self.folder / "hold").write_text("\n")
        self.assertEqual(job.communicate("\n", timeout=HUNG)[0], "\n" + "b" * 95 + "end\n")

    def test_prompt_after_a_block_appears(self):
        job = self.start(MPIEXEC, "-n", 1, "sh", "-c", "printf %4096s; printf 'n? '; read n")
        self.assertEqual(read_until(job.stdout.fileno(), b"n? "), b" " * 4096 + b"n? ")

    def test_last_block_is_not_lost(self):
        self.assertEqual(self.output_of("-n", 1, "printf", "%8192s"), " " * 8192)


class Terminal(LauncherTest):
    def in_terminal(self, *arguments):
        keyboard, terminal = os.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)

        def take_terminal():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        job = self.start(
            MPIEXEC, *arguments, start_new_session=True, preexec_fn=take_terminal, **streams
        )
        return job, keyboard

    def test_rank_0_reads_the_keyboard(self):
        job, keyboard = self.in_terminal(
            "sh", "-c", "printf 'n? '; read n; echo got $n", ":", "cat"
        )
        read_until(keyboard, b"n? ")
        os.write(keyboard, b"5\n")
        self.assertEqual(read_until(keyboard, b"got 5\r\n"), b"5\r\ngot 5\r\n")
        self.assertEqual(job.wait(HUNG), 0)

    def test_lines_need_no_flush_and_control_c_ends_the_job(self):
        job, keyboard = self.in_terminal("-n", 2, PROBE, "join", "buffer=line\n", "hang")
        self.assertEqual(read_until(keyboard, b"line\r\n", 2), b"line\r\n" * 2)
        os.write(keyboard, b"\x03")
        self.assertEqual(job.wait(HUNG), -signal.SIGINT)
        self.assertEqual(self.survivors(), [])

    def test_all_output_arrives(self):
        job, keyboard = self.in_terminal("-n", 2, "seq", 30000)
        self.assertEqual(read_until(keyboard, b"\n30000\r", 2).count(b"\r"), 60000)
        self.assertEqual(job.wait(HUNG), 0)
