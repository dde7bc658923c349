"""What the tests of --record and `tutti replay` share. ctest puts tests/launcher on the path."""

import json

from launching import BIN, PROBE, LauncherTest

TUTTI = BIN / "tutti"
TORUS = ("--platform", "torus:3x2")


class ReplayTest(LauncherTest):
    def json_in(self, name):
        return json.loads((self.folder / name).read_text())

    def summary_of(self, command, *arguments):
        """Of a simulation that must succeed. What it printed is under "errors"."""
        done = self.call(TUTTI, command, "--summary", "summary.json", *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return self.json_in("summary.json") | {"errors": done.stderr}

    def simulate(self, *scene, flags=TORUS):
        return self.summary_of("sim", "--compute", "off", *flags, PROBE, *scene)

    def record(self, *scene, flags=TORUS):
        return self.simulate(*scene, flags=(*flags, "--record", "calls.rec"))

    def replay(self, flags=TORUS, trace="calls.rec"):
        return self.summary_of("replay", *flags, trace)

    def assert_alike(self, one, other):
        for key in ("ranks", "simulated_seconds", "messages", "bytes"):
            self.assertEqual(one[key], other[key], key)

    def assert_same_traffic(self, replayed, simulated):
        """Of `everything`. A block of its file lies elsewhere, and may go to another aggregator."""
        self.assertIn(abs(replayed["bytes"] - simulated["bytes"]), (0, 300_000))

    def assert_refused(self, pattern, *flags, trace="calls.rec"):
        self.assert_fails(self.call(TUTTI, "replay", *TORUS, *flags, trace), 2, pattern)
