"""What the page and the simulator's summary say that --reorder would save."""

import json
import os
import pty
import re

from launching import PROBE, read_until
from reporting import TUTTI, Page, ReportTest

GRID, GRAPH, DISTRIBUTED_GRAPH = range(3)
PAGE = ("--report", "page.html")
# Of each edge of the ring: 1,000 bytes in a message, and 100 each way in a collective.
EDGE_BYTES = 1200


class GainTest(ReportTest):
    def gain(self, *scene, flags: tuple = ()) -> tuple[str, str] | None:
        done = self.scene(*scene, flags=(*PAGE, *flags))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        text = Page(self.folder / "page.html").text
        found = re.search(r"--reorder would save (\S+) of .*?</b> (.*?)\. That", text)
        return found and found.groups()


class HostsInTurn(GainTest):
    """All four edges of a ring cross between the hosts, and two have to."""

    way = ("run", "--host", "a,b", "--map-by", "node", "-launcher", "fork", "--interface", "lo")

    def test_counts_what_was_sent_on_each_kind_of_topology(self) -> None:
        for kind in (GRID, GRAPH, DISTRIBUTED_GRAPH):
            self.assertEqual(
                self.gain("topology", kind), ("50%", "2.40 kB instead of 4.80 kB between hosts")
            )

    def test_counts_one_sided_calls(self) -> None:
        self.assertEqual(
            self.gain("topology-window"), ("50%", "20 B instead of 40 B between hosts")
        )

    def test_knows_the_machine(self) -> None:
        self.assertEqual(
            self.gain("topology", GRID, flags=("--machine", "fattree:2x1", "--reorder", "off")),
            ("50%", "7.20 kB instead of 14.4 kB, with each byte counted once for each hop"),
        )

    def test_is_silent_once_the_ranks_are_reordered(self) -> None:
        self.assertIsNone(self.gain("topology", GRID, flags=("--reorder",)))


class Simulated(GainTest):
    """The edges of a ring are six hops long, and could be four."""

    way = ("sim", "--platform", "mesh:2x2", "--compute", "off")

    def summary(self, *scene, flags: tuple = ()) -> dict:
        self.assertEqual(self.scene(*scene, flags=("--summary", "s.json", *flags)).returncode, 0)
        return json.loads((self.folder / "s.json").read_text())

    def test_the_summary_has_it_for_each_kind_of_topology_and_message(self) -> None:
        gain = {"measure": "bytes_times_hops", "kept": 6 * EDGE_BYTES, "reordered": 4 * EDGE_BYTES}
        for kind in (GRID, GRAPH, DISTRIBUTED_GRAPH):
            self.assertEqual(self.summary("topology", kind)["reordering"], gain)
        offered = self.summary("topology", GRID, flags=("--eager-limit", 0))
        self.assertEqual(offered["reordering"], gain)

    def test_the_page_and_a_terminal_have_it(self) -> None:
        amounts = "4.80 kB instead of 7.20 kB, with each byte counted once for each hop"
        self.assertEqual(self.gain("topology", GRID), ("33%", amounts))
        reader, writer = pty.openpty()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.start(TUTTI, *self.way, PROBE, "topology", GRID, stdout=writer, stderr=writer)
        text = read_until(reader, b"each hop").decode()
        self.assertRegex(text, rf"--reorder +would save 33% of .*\s+{amounts}")

    def test_is_silent_where_there_is_nothing_to_gain(self) -> None:
        for flags in (("--reorder",), ("--platform", "flat:4"), ("--platform", "torus:4")):
            self.assertIsNone(self.summary("topology", GRID, flags=flags)["reordering"], flags)
        self.assertIsNone(self.gain("ring"))
