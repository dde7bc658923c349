"""What `tutti replay` makes of its file and its flags."""

import struct
import zlib
from pathlib import Path

from replaying import TORUS, TUTTI, ReplayTest

# The scene `everything` on six ranks. Never write it anew: every release must read it.
STORED = Path(__file__).with_name("version-1.rec")


def with_checksum(body):
    return body + struct.pack("<I", zlib.crc32(body))


class Files(ReplayTest):
    def refuse_bytes(self, pattern, data):
        (self.folder / "calls.rec").write_bytes(data)
        self.assert_refused(f"calls.rec.*{pattern}")

    def test_version_1_opens(self):
        stored, simulated = self.replay(trace=STORED), self.simulate("everything")
        self.assertEqual(stored["ranks"], 6)
        self.assert_same_traffic(stored, simulated)
        self.assertAlmostEqual(stored["simulated_seconds"], simulated["simulated_seconds"], 4)

    def test_the_header_is_as_the_manual_says(self):
        data = STORED.read_bytes()
        self.assertEqual(struct.unpack_from("<8sIIQ", data), (b"\x89TUTTI\r\n", 1, 6, len(data)))
        self.assertEqual(with_checksum(data[:-4]), data)

    def test_a_pipe_is_read(self):
        line = f"cat '{STORED}' | '{TUTTI}' replay --platform flat:6 --summary s.json /dev/stdin"
        self.assertEqual(self.call("sh", "-c", line).returncode, 0)
        self.assertEqual(self.json_in("s.json")["ranks"], 6)

    def test_damage_is_named(self):
        data = STORED.read_bytes()
        self.refuse_bytes("cut short", data[:20])
        self.refuse_bytes("cut short", data[:-1])
        self.refuse_bytes("damaged: it has", data + b"\n")
        self.refuse_bytes("checksum", data[:900] + bytes([data[900] ^ 4]) + data[901:])
        self.refuse_bytes("copied as text", data.replace(b"\r\n", b"\n"))
        self.refuse_bytes("version 2", with_checksum(data[:8] + b"\2" + data[9:-4]))
        self.refuse_bytes("neither a trace", b"\x7fELF\0\0\0")
        self.refuse_bytes("no actions", b"")

    def test_a_call_beyond_the_buffers_ends_the_replay(self):
        data = STORED.read_bytes()
        small = with_checksum(data[:24] + struct.pack("<Q", 16) + data[32:-4])
        (self.folder / "calls.rec").write_bytes(small)
        done = self.call(TUTTI, "replay", *TORUS, "calls.rec")
        self.assertEqual(done.returncode, 1)
        self.assertIn("the trace is damaged: a call is larger", done.stderr)

    def test_flags_that_do_not_fit_are_refused(self):
        self.assert_refused("-n is 4, but .* has 6 ranks", "-n", 4, trace=STORED)
        self.assert_refused("no data for --check", "--check", trace=STORED)
        self.assert_refused("--explore finds no race", "--explore", 3, trace=STORED)
        self.assert_refused("--host-speed is for", "--host-speed", "2Gf", trace=STORED)
        self.assert_refused("cannot read calls.rec")
        self.assert_refused("`tutti replay` does not take", STORED)
        self.assert_fails(self.call(TUTTI, "replay", *TORUS), 2, "a trace to replay is missing")
