"""The page in a real browser."""

import re
import shutil
import unittest

import browser
from launching import PROBE
from reporting import SIMULATED, TUTTI, ReportTest, site_of

TIMELINE = "#timeline canvas"
MATRIX = "#matrix canvas"
UNITS = {"": 0, "ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
# The share of a canvas's pixels that have the colour of a kind of call.
COVERED = """(() => {{
  const canvas = document.querySelector("{}");
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const pixels = copy.getImageData(0, 0, canvas.width, canvas.height).data;
  const wanted = channelsOf("{}");
  let count = 0;
  for (let at = 0; at < pixels.length; at += 4) {{
    count += wanted.every((value, channel) => Math.abs(pixels[at + channel] - value) < 3);
  }}
  return count / (canvas.width * canvas.height);
}})()"""


@unittest.skipUnless(browser.PATH, "Chromium is not installed")
class InBrowser(ReportTest):
    way = SIMULATED

    @classmethod
    def setUpClass(cls):
        cls.browser = browser.Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.assertEqual(self.browser.trouble, [])
        self.assertEqual(self.browser.requests, [(self.folder / "page.html").as_uri()])

    def show(self, *scene):
        self.record(*scene)
        self.browser.open(self.folder / "page.html")

    def rows(self, section):
        return [" ".join(row.split()) for row in self.browser.texts(f"#{section} tbody tr")]

    def covered(self, canvas, colour):
        return self.browser.evaluate(COVERED.format(canvas, colour))

    def tooltip_at(self, canvas, across, down):
        self.browser.mouse("Moved", self.browser.point_in(canvas, across, down))
        return "".join(self.browser.texts("#tooltip"))

    def drag(self, canvas, start, end, modifiers=0):
        points = (self.browser.point_in(canvas, *place) for place in (start, end))
        self.browser.drag(*points, modifiers)

    def view(self):
        """The first and last rank on the timeline, and its first and last nanosecond."""
        (text,) = self.browser.texts("#timeline .view")
        time = r"([\d.]+) ?(\w*)"
        found = re.match(rf"Ranks? (\d+)–?(\d*), {time} to {time}", text)
        times = (float(found[at]) * UNITS[found[at + 1]] for at in (3, 5))
        return int(found[1]), int(found[2] or found[1]), *times

    def test_a_late_rank_shows_in_every_part(self):
        self.show("late")
        site = site_of("late barrier")
        self.assertEqual(
            self.browser.texts("#findings h3")[:2], [f"MPI_Barrier at {site}", "Computing"]
        )
        self.assertRegex(self.rows("sites")[0], rf"^MPI_Barrier {site} 75% 3.75 s .* \(3\) 5.00 s")
        self.assertRegex(self.rows("functions")[0], "^MPI_Barrier 75% ")
        self.assertAlmostEqual(
            self.covered(TIMELINE, "kind-1") / self.covered(TIMELINE, "kind-5"), 3, delta=0.3
        )
        self.assertRegex(
            self.tooltip_at(TIMELINE, 0.5, 0.1), f"^MPI_Barrier {site}\nRank 0 .*\n5.00 s"
        )
        self.assertRegex(self.tooltip_at(TIMELINE, 0.5, 0.75), "^Computing\nRank 3")
        self.assertRegex(
            self.tooltip_at("#ranks canvas", 0.9, 0.5), r"^Rank 3 .*\nComputing: 5.00 s \(100%\)"
        )
        self.browser.click("#sites th:first-child button")
        self.assertEqual(self.rows("sites"), sorted(self.rows("sites")))

    def test_the_timeline_zooms_and_moves(self):
        self.show("late")
        whole = self.view()
        self.assertEqual(whole, (0, 3, 0, 5e9))
        self.browser.click("#timeline [data-action=in]")
        self.assertEqual(self.view(), (0, 3, 1.25e9, 3.75e9))
        self.drag(TIMELINE, (0.9, 0.5), (0.1, 0.5), browser.SHIFT)
        self.assertEqual(self.view(), (0, 3, 2.5e9, 5e9))
        self.browser.press("ArrowLeft")
        self.assertEqual(self.view(), (0, 3, 2e9, 4.5e9))
        self.drag(TIMELINE, (0.4, 0.3), (0.6, 0.55))
        first, last, begin, end = self.view()
        self.assertEqual((first, last), (1, 2))
        self.assertAlmostEqual(end - begin, 0.53e9, delta=0.05e9)
        self.browser.click("#timeline [data-action=reset]")
        self.assertEqual(self.view(), whole)
        middle = self.browser.point_in(TIMELINE)
        self.browser.mouse("Wheel", middle, deltaX=0, deltaY=-150, modifiers=browser.CONTROL)
        self.assert_soon(lambda: self.view() != whole)
        self.assertAlmostEqual(self.view()[3] - self.view()[2], 2.5e9, delta=0.05e9)

    def test_messages_show_as_arrows_cells_sizes_and_links(self):
        self.show("incast")
        self.assertIn("3 messages.", self.browser.texts("#timeline .view")[0])
        self.assertEqual(
            self.tooltip_at(MATRIX, 0.2, 0.6), "From rank 2 to rank 0\n1.05 MB in 1 message"
        )
        self.assertEqual(self.tooltip_at(MATRIX, 0.7, 0.1), "")
        self.assertAlmostEqual(self.covered(MATRIX, "hot"), 3 / 16, delta=0.04)
        self.assertEqual(self.rows("sizes"), ["Point-to-point 1 MiB to <2 MiB 100% 3 3.15 MB"])
        self.assertIn("rank 1 rank 0 33% 1 1.05 MB", self.rows("pairs"))
        self.assertRegex(self.rows("links")[0], r" \d\d% .* 3.15 MB$")

    def test_threads_have_rows_of_their_own(self):
        self.show("threads")
        tooltips = [self.tooltip_at(TIMELINE, 0.5, down) for down in (0.02, 0.2, 0.27)]
        self.assertEqual(
            [re.search(r"Rank (\d) .*, thread (\d)", text).groups() for text in tooltips],
            [("0", "0"), ("0", "3"), ("1", "0")],
        )

    def test_a_large_job_can_be_explored_down_to_one_message(self):
        command = (TUTTI, "sim", "--platform", "torus:16x16x16", "--compute", "off")
        job = self.start(*command, "--report", "page.html", PROBE, "ring", 14)
        self.assertEqual((*job.communicate(timeout=400), job.returncode), ("", "", 0))
        self.assertLess((self.folder / "page.html").stat().st_size, 10_000_000)
        self.browser.open(self.folder / "page.html")
        self.assertEqual(self.view()[:2], (0, 4095))
        self.assertLess(self.browser.evaluate("document.querySelectorAll('*').length"), 2000)
        self.assertIn("events dropped", self.browser.texts("#timeline .dropped")[0])
        self.assertGreater(self.covered(TIMELINE, "kind-0"), 0.1)
        self.assertRegex(self.tooltip_at(MATRIX, 0.09, 0.01), r"^From ranks \d+–\d+ to ranks")
        for _ in range(2):
            self.drag(TIMELINE, (0.01, 0.001), (0.3, 0.06))
            self.drag(MATRIX, (0.01, 0.001), (0.12, 0.05))
        self.assertLess(self.view()[1], 20)
        self.assertRegex(self.browser.texts("#timeline .view")[0], r"\d+ messages\.")
        self.assertNotIn("A cell is", self.browser.texts("#matrix .note")[0])

    def test_names_stay_text(self):
        name = "<img src=x onerror=alert(1)>"
        shutil.copy(PROBE, self.folder / name)
        (self.folder / "machine.xml").write_text(
            """<platform version="4.1"><zone id="z" routing="Full">
            <host id="&lt;/script&gt;&lt;hr&gt;" speed="1Gf" core="2"/>
            <host id="b" speed="1Gf" core="2"/>
            <link id="&lt;hr&gt;" bandwidth="1GBps" latency="1us"/>
            <route src="&lt;/script&gt;&lt;hr&gt;" dst="b"><link_ctn id="&lt;hr&gt;"/></route>
            </zone></platform>"""
        )
        self.way = ("sim", "--platform", "machine.xml", "--compute", "off")
        done = self.call(*self.command(f"./{name}", "abort", 5, "</script><!--"))
        self.assertEqual(done.returncode, 3)
        self.browser.open(self.folder / "page.html")
        self.assertEqual(self.browser.texts("h1"), [f"'./{name}' abort 5 '</script><!--'"])
        self.assertIn("status 3", self.browser.texts(".failure")[0])
        self.assertIn("<hr>", self.browser.texts("#links td.name"))
        self.assertIn("Rank 0 on </script><hr>", self.tooltip_at("#ranks canvas", 0.1, 0.5))
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('img, hr').length"), 0)

    def test_a_job_with_no_record_has_a_page_too(self):
        self.call(*self.command("false"))
        self.browser.open(self.folder / "page.html")
        self.assertEqual(self.browser.texts("#sites .note"), ["No calls were recorded."])
        self.assertEqual(self.view()[:2], (0, 3))
