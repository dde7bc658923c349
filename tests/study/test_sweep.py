"""`tutti sweep`, on a program whose simulated times are known."""

import csv
import html.parser
import json
import os
import signal
import statistics
import urllib.parse
import xml.etree.ElementTree

from launching import BIN, CPUS, PROBE, LauncherTest

TUTTI = BIN / "tutti"
EXACT = ("--platform", "flat", "--compute", "off")
# It notes each run. At the rank count in $HOLD, it stays until it is ended.
WRAPPER = f"""#!/bin/sh
if [ "$TUTTI_RANK" = 0 ]; then
  echo "$TUTTI_SIZE" >>started
  [ "$TUTTI_SIZE" != "$HOLD" ] || exec sleep 1000
  eval "$MEANWHILE"
fi
exec {PROBE} "$@"
"""
HOSTS = """<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-7" speed="{}" bw="1GBps" lat="1us"/>
</platform>"""


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.text = ""
        self.pictures = []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if "download" in dict(attributes):
            svg = urllib.parse.unquote_to_bytes(dict(attributes)["href"].partition(",")[2])
            self.pictures.append(xml.etree.ElementTree.fromstring(svg))

    def handle_data(self, data):
        self.text += data


class SweepTest(LauncherTest):
    def setUp(self):
        super().setUp()
        self.script("program", WRAPPER)

    def sweep(self, *arguments, status=0, **options):
        (self.folder / "started").write_text("")
        done = self.call(TUTTI, "sweep", *arguments, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def started(self):
        return [int(word) for word in (self.folder / "started").read_text().split()]

    def column(self, name, file="means.csv"):
        with (self.folder / "sweep" / file).open(newline="", errors="replace") as lines:
            rows = list(csv.DictReader(lines))
        self.assertFalse([row for row in rows if None in row or None in row.values()])
        return [row[name] for row in rows]

    def assert_figures(self, name, expected):
        self.assertEqual([round(float(text), 3) for text in self.column(name)], expected)

    def page(self):
        return Page(self.folder / "sweep/index.html")


class ResultsTest(SweepTest):
    def test_strong_scaling_follows_amdahls_law(self):
        flags = ("-n", "2..8", "--platform", "torus,fattree", "--compute", "off")
        done = self.sweep(*flags, PROBE, "each", 1, "share", 8)
        self.assertEqual(self.column("machine")[1:4], ["torus:2x2", "torus:2x2x2", "fattree:2"])
        self.assert_figures("seconds", [5, 3, 2] * 2)
        self.assert_figures("speedup", [1, 1.667, 2.5] * 2)
        self.assert_figures("efficiency", [1, 0.833, 0.625] * 2)
        self.assertRegex(done.stdout, r"torus:2x2 +4 +1 +3.00 s +1.67 +83%")
        self.assertRegex(done.stderr, r"\[6/6\] -n 8, fattree:8: 2.000 s")
        self.assertEqual(len(self.page().pictures), 3)
        self.assertIn("no error bars", self.page().text)

    def test_weak_scaling_is_asked_for_and_needs_no_new_runs(self):
        command = ("-n", "1,4", *EXACT, "./program", "each", 1, "share", "{n*n}")
        self.assertIn("add --scaling weak", self.sweep(*command).stderr)
        self.assertNotIn("add --scaling", self.sweep("--scaling", "weak", *command).stderr)
        self.assertEqual(self.started(), [])
        self.assert_figures("efficiency", [1, 0.4])
        self.assert_figures("speedup", [1, 1.6])

    def test_flags_and_parameters_multiply(self):
        lists = ("--speed", "1Gf,2Gf", "--param", "work=2..4", "--per-node", 2, "--reorder")
        self.sweep("-n", 4, *EXACT, *lists, "-j", min(len(CPUS), 2), PROBE, "each", "{work}")
        self.assertEqual(self.column("speed"), ["1Gf", "1Gf", "2Gf", "2Gf"])
        self.assertEqual(set(self.column("machine")), {"flat:2"})
        self.assert_figures("seconds", [2, 4, 1, 2])
        self.assertEqual(len(self.page().pictures), 1)

    def test_repeats_have_seeds_and_an_interval(self):
        self.sweep("-n", 4, *EXACT, "--repeats", 3, PROBE, "barriers", 5)
        self.assertEqual(self.column("run_seed", "runs.csv"), ["1", "2", "3"])
        times = [float(text) for text in self.column("seconds", "runs.csv")]
        self.assertEqual(len(set(times)), 3)
        high = statistics.mean(times) + 4.3027 * statistics.stdev(times) / 3**0.5
        self.assertAlmostEqual(float(self.column("seconds_high")[0]) / high, 1, places=6)
        self.assertIn("95% confidence", self.page().text)

    def test_measured_repeats_take_turns(self):
        self.sweep("-n", "1,2", "--platform", "flat", "./program")
        self.assertEqual(self.started(), [1, 2] * 3)

    def test_unsteady_repeats_get_a_caution(self):
        slower_each_time = {"MEANWHILE": 'set -- each "$(wc -l <started)00"'}
        done = self.sweep("-n", 1, "--platform", "flat", "./program", env=slower_each_time)
        self.assertIn("At 1 of 1 points, the repeats spread", done.stderr)

    def test_a_region_is_what_is_timed(self):
        self.sweep("-n", 2, *EXACT, PROBE, "each", 5, "region", 1, "each", 2, "region", 0)
        self.assert_figures("seconds", [2])
        self.assertEqual(self.column("timed", "runs.csv"), ["region"])

    def test_traces_stand_for_rank_counts(self):
        self.sweep("-n", "2,8", *EXACT, "-o", "first", "--record", "calls", PROBE, "share", 8)
        traces = sorted(self.folder.glob("first/runs/*/calls"), reverse=True)
        self.sweep("--platform", "torus", "--speed", "1Gf,2Gf", "--replay", *traces)
        self.assertEqual(self.column("machine"), ["torus:2", "torus:2x2x2"] * 2)
        self.assert_figures("seconds", [4, 1, 2, 0.5])
        self.assert_figures("speedup", [1, 4, 1, 4])

    def test_traces_of_one_rank_count_are_compared(self):
        (self.folder / "list").write_text("part\n")
        (self.folder / "other").write_text("0 init\n0 compute 1e9\n0 finalize\n")
        for seconds in 2, 3:
            (self.folder / "part").write_text(f"0 init\n0 compute {seconds}e9\n0 finalize\n")
            self.sweep("--platform", "flat", "--replay", "list", "other")
            self.assertEqual(self.column("replayed"), ["list", "other"])
            self.assert_figures("seconds", [seconds, 1])

    def test_what_runs_leave_out_is_passed_on(self):
        command = ("-n", 2, *EXACT, "./program")
        self.sweep(*command)
        (path,) = self.folder.glob("sweep/runs/*/summary.json")
        path.write_text(json.dumps(json.loads(path.read_text()) | {"left_out": ["The <moon>."]}))
        self.assertIn("The <moon>.", self.sweep(*command).stderr)
        self.assertIn("The <moon>.", self.page().text)

    def test_failed_runs_are_marked_and_tried_again(self):
        command = ("-n", "1..4", *EXACT, "./program", "say", "hello", "fail-at", 2, "share", 4)
        self.assertIn("1 of 3 runs failed", self.sweep(*command, status=1).stderr)
        self.assertEqual(self.column("status", "runs.csv"), ["0", "3", "0"])
        self.assertEqual(self.column("seconds")[1], "")
        self.assertIn("status 3", self.page().text)
        output = self.folder / "sweep" / self.column("folder", "runs.csv")[0] / "output.txt"
        self.assertIn("hello\n", output.read_text())
        self.sweep(*command, status=1)
        self.assertEqual(self.started(), [2])

    def test_a_refused_run_has_the_reason(self):
        self.sweep("-n", "2,4", "--platform", "flat:2", "-r", 1, PROBE, status=1)
        self.assertIn("do not fit", self.column("failure", "runs.csv")[1])

    def test_text_stays_text(self):
        texts = [
            "</svg><script>alert(1)</script>",
            '=1+"1"',
            "$(touch x) {{style}}",
            "a\x01\udcffb",
        ]
        self.sweep("-n", "1,2", *EXACT, "-p", "t=" + ",".join(texts), PROBE, "each", 1, "no", "{t}",
                   errors="replace")  # fmt: skip
        page = self.page()
        self.assertNotIn("script", page.tags)
        self.assertEqual(len(page.pictures), 3)
        for text in texts[:3]:
            self.assertIn(text, page.text)
        self.assertEqual(self.column("t")[:6:2], [texts[0], "'" + texts[1], texts[2]])

    def test_each_run_has_its_own_report(self):
        self.sweep("-n", "1,2", *EXACT, "--report", "report.html", PROBE)
        self.assertEqual(len(list(self.folder.glob("sweep/runs/*/report.html"))), 2)

    def test_a_dry_run_prints_the_commands(self):
        done = self.sweep(
            "--dry-run", "-n", 8, "--platform", "torus", "-r", 1, "--light", "a", "{n}"
        )
        self.assertEqual(done.stdout, f"{TUTTI} sim -n 8 --platform torus:2x2x2 --light a 8\n")

    def test_the_last_unit_of_a_list_holds_for_bare_numbers(self):
        flags = ("--dry-run", "-n", 2, "--platform", "flat", "-r", 1)
        done = self.sweep(*flags, "--bandwidth", "1,500MBps,10GBps", "a")
        rates = [word for word in done.stdout.split() if word.endswith("Bps")]
        self.assertEqual(sorted(rates), ["10GBps", "1GBps", "500MBps"])

    def test_mistakes_are_refused_before_any_run(self):
        for arguments, status, cause in (
            (("--bandwidth", "1GBps,fast", PROBE), 2, "--bandwidth"),
            (("--platform", "torus:0", PROBE), 2, "torus:0"),
            (("--platform", "missing.xml", PROBE), 2, "cannot read missing.xml"),
            (("--network", "infiniband-hdr,hdr", PROBE), 2, "--network"),
            (("--model", "cm02,bad", PROBE), 2, "--model"),
            (("--compute", "sometimes", PROBE), 2, "--compute"),
            (("-p", "size=1,2", PROBE), 2, "size is not used"),
            (("-p", "ranks=1", PROBE, "{ranks}"), 2, "name of a column"),
            ((PROBE, "{size}"), 2, "no --param size"),
            (("--summary", "file", PROBE), 2, "--summary is not supported"),
            (("-n", "1..1000+1", "-r", 1000, PROBE), 2, "too many"),
            (("./missing",), 127, "missing"),
        ):
            done = self.call(TUTTI, "sweep", "-n", 2, *EXACT, *arguments)
            self.assert_fails(done, status, cause)
            self.assertFalse((self.folder / "sweep").exists())


class ResumingTest(SweepTest):
    COMMAND = ("-n", "1..4", *EXACT, "./program", "share", 4)

    def hold_at_two_ranks(self):
        (self.folder / "started").write_text("")
        process = self.start(TUTTI, "sweep", *self.COMMAND, env={"HOLD": "2"}, process_group=0)
        self.assert_soon(lambda: self.started() == [1, 2])
        return process

    def assert_resumes(self):
        self.assert_soon(lambda: not self.survivors())
        self.sweep(*self.COMMAND)
        self.assertEqual(self.started(), [2, 4])
        self.assert_figures("seconds", [4, 2, 1])

    def test_after_ctrl_c(self):
        process = self.hold_at_two_ranks()
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(process.wait(30), -signal.SIGINT)
        self.assertEqual(self.column("status", "runs.csv"), ["0", "", ""])
        self.assertIn("not complete", self.page().text)
        self.assert_resumes()

    def test_after_sigkill_and_not_before(self):
        process = self.hold_at_two_ranks()
        self.assertIn("another sweep is running", self.sweep(*self.COMMAND, status=2).stderr)
        process.kill()
        self.assert_resumes()

    def test_a_larger_grid_adds_only_its_new_runs(self):
        self.sweep("-n", "1,2", "--platform", "flat", "-r", 1, "./program")
        self.sweep("-r", 2, "--timeout", 99, "--platform", "flat,flat:4", "-n", "2,4", "./program")
        self.assertEqual(self.started(), [2, 4, 2, 2, 4])

    def test_changes_make_runs_stale(self):
        (self.folder / "hosts.xml").write_text(HOSTS.format("1Gf"))
        (self.folder / "input").write_text("one")
        command = ("-n", 1, "-r", 1, "--platform", "hosts.xml", "./program", "no", "--in=input")
        self.sweep(*command)
        for name, text in (
            ("hosts.xml", HOSTS.format("2Gf")),
            ("program", WRAPPER + "#"),
            ("input", "two"),
        ):
            for expected in [1], []:
                (self.folder / name).write_text(text)
                done = self.sweep(*command)
                self.assertEqual(self.started(), expected, name)
                self.assertEqual(f"{name} changed" in done.stderr, bool(expected))
        for flags, variables in (
            (("--fresh",), {}),
            (("--model", "cm02"), {}),
            ((), {"TUTTI_EAGER_LIMIT": "1KiB"}),
        ):
            self.sweep(*flags, *command, env=variables)
            self.assertEqual(self.started(), [1])

    def test_a_file_that_the_runs_write_is_no_input(self):
        for expected in [1, 2, 4], []:
            self.sweep(*self.COMMAND, "no", "log", env={"MEANWHILE": "echo $$ >>log"})
            self.assertEqual(self.started(), expected)

    def test_a_program_that_changes_midway_is_not_mixed(self):
        edit = {"MEANWHILE": "[ $TUTTI_SIZE != 2 ] || echo '#' >>program"}
        done = self.sweep(*self.COMMAND, env=edit, status=1)
        self.assertIn("program changed during the sweep", done.stderr)
        self.assertEqual(self.column("runs"), ["0", "0", "1"])

    def test_a_damaged_run_is_done_again(self):
        self.sweep(*self.COMMAND)
        next(self.folder.glob("sweep/runs/n1-*/run.json")).write_text("[")
        next(self.folder.glob("sweep/runs/n4-*/summary.json")).write_text("{}")
        self.sweep(*self.COMMAND)
        self.assertEqual(self.started(), [1, 4])

    def test_other_folders_are_left_alone(self):
        (self.folder / "index.html").write_text("mine")
        self.assertIn("no sweep wrote", self.sweep("-o", ".", *self.COMMAND, status=2).stderr)
        self.assertEqual((self.folder / "index.html").read_text(), "mine")
        self.script("sweep/sweep.json", '{"format": "tutti sweep", "version": 2}')
        self.assertIn("has version 2", self.sweep(*self.COMMAND, status=2).stderr)
