"""The timed region, in the report and in a replay."""

import html
import re

from launching import PROBE
from replaying import TORUS, TUTTI, ReplayTest

REPORT = ("--report", "page.html")


class Regions(ReplayTest):
    def region_text(self):
        page = (self.folder / "page.html").read_text()
        section = re.search(r'<section id="region">(.*?)</section>', page, re.S)
        return section and " ".join(html.unescape(re.sub("<[^>]*>", " ", section[1])).split())

    def assert_simulated_region(self, summary):
        text = self.region_text()
        self.assertRegex(text, r"3\.0\d ms on rank \d, which is 17% of the run\. .* 2 times")
        # Rank 0 computes for 3 ms there, and the five others for 1.
        self.assertIn("Computing 44% Collective 56%", text)
        self.assertRegex(text, r"MPI_Barrier .*56% 1\.6\d ms 6 calls")
        self.assertNotIn("MPI_Bcast", text)
        self.assertNotIn("MPI_Finalize", text)
        self.assertAlmostEqual(summary["region"]["seconds"], 0.003, 4)

    def test_the_report_shows_where_its_time_went(self):
        for flags in ((), ("--light",)):
            with self.subTest(flags):
                self.assert_simulated_region(self.simulate("regions", flags=TORUS + REPORT + flags))

    def test_a_replay_keeps_it(self):
        self.record("regions")
        self.assert_simulated_region(self.replay(TORUS + REPORT))
        self.assertIn("<h1>tutti replay calls.rec</h1>", (self.folder / "page.html").read_text())

    def test_a_real_run_has_it_too(self):
        self.assertEqual(self.call(TUTTI, "run", "-n", 3, *REPORT, PROBE, "regions").returncode, 0)
        self.assertRegex(
            self.region_text(), "2 times.* The mean of 3 ranks .*MPI_Barrier.* 3 calls"
        )
        self.assertNotIn("MPI_Bcast", self.region_text())

    def test_a_program_without_one_has_no_section(self):
        self.simulate("wildcards", flags=TORUS + REPORT)
        self.assertIsNone(self.region_text())
