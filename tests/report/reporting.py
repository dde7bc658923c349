"""What the tests of --report and --trace share. ctest puts tests/launcher on the module path."""

import html
import json
import re
from collections import defaultdict
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from launching import BIN, PROBE, LauncherTest

TUTTI = BIN / "tutti"
BOTH = ("--report", "page.html", "--trace", "trace.json")
ONE_HOST = ("run",)
# The last host is started by the one before it.
HOSTS = ("run", "--host", "a:1,b:1,c:2", "-launcher", "fork", "--interface", "lo", "--fan-out", 1)
SIMULATED = ("sim", "--platform", "flat:4", "--compute", "off")


def site_of(comment):
    lines = Path(__file__).with_name("scenes.c").read_text().splitlines()
    (number,) = (at for at, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))
    return f"scenes.c:{number}"


def rows(numbers, width):
    return [tuple(numbers[at : at + width]) for at in range(0, len(numbers), width)]


class Page:
    def __init__(self, path):
        self.text = path.read_text(errors="replace")
        self.data = json.loads(re.search(r'id="data">(.*?)</script>', self.text, re.S)[1])
        self.functions = {row["call"]: row for row in self.data["functions"]}
        self.matrix = {(row[0], row[1]): row[2:] for row in rows(self.data["matrix"], 4)}
        findings = re.search(r'id="findings">(.*?)</ol>', self.text, re.S)[1].split("</li>")[:-1]
        self.findings = [
            " ".join(html.unescape(re.sub("<[^>]*>", " ", item)).split()) for item in findings
        ]


class Trace:
    def __init__(self, path):
        whole = json.loads(path.read_text(), parse_float=Decimal)
        self.job = whole["otherData"]
        self.events = defaultdict(list)
        for event in whole["traceEvents"]:
            self.events[event["ph"]].append(event)
        self.threads = defaultdict(list)
        for call in self.events["X"]:
            self.threads[call["pid"], call["tid"]].append(call)

    def names(self, rank):
        return [call["name"] for call in self.events["X"] if call["pid"] == rank]

    def call_around(self, event):
        (call,) = (
            call
            for call in self.threads[event["pid"], event["tid"]]
            if call["ts"] <= event["ts"] < call["ts"] + call["dur"]
        )
        return call

    def flows(self):
        ends = {event["id"]: event for event in self.events["f"]}
        return [(start, ends[start["id"]]) for start in self.events["s"]]


class ReportTest(LauncherTest):
    """Runs four ranks in the way that `way` says."""

    way = ONE_HOST

    def command(self, *program, flags=BOTH):
        return (TUTTI, *self.way, "-n", 4, *flags, *program)

    def scene(self, *scene, flags=BOTH, **options):
        return self.call(*self.command(PROBE, *scene, flags=flags), **options)

    def record(self, *scene, **options):
        """Of a scene that must succeed in silence."""
        done = self.scene(*scene, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return self.results()

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def results(self):
        trace = Trace(self.folder / "trace.json")
        for calls in trace.threads.values():
            for call, later in pairwise(calls):
                self.assertLessEqual(call["ts"] + call["dur"], later["ts"])
        self.assertEqual(len(trace.events["s"]), len(trace.events["f"]))
        for start, end in trace.flows():
            self.assertLessEqual(start["ts"], end["ts"])
            self.assertEqual(start["args"]["to"], end["pid"])
        return Page(self.folder / "page.html"), trace
