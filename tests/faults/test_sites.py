"""A report gives the program's line, past the frames of a team or a tool."""

from pathlib import Path

from launching import PROBE
from playing import SOURCES, Case, FaultTest, lines_of


def marked_line(source):
    lines = (SOURCES / source).read_text().splitlines()
    return f"{source}:{1 + next(n for n, line in enumerate(lines) if 'line to report' in line)}"


class SiteTest(FaultTest):
    def run_behind(self, name, words="", flags=()):
        program = Path(PROBE).with_name(f"faults_behind_{name}")
        return self.finish(self.begin(Case(words, flags=flags), program=program))

    def test_both_ranks_are_at_the_marked_line(self):
        for name, source in (("team", "behind_team.cpp"), ("tool", "behind_tool.c")):
            with self.subTest(name):
                lines = lines_of(self.run_behind(name, "wrong").stderr)
                places = [line.split()[-1] for line in lines if line.startswith("rank ")]
                self.assertEqual(places, [marked_line(source)] * 2, lines)

    def test_a_team_is_not_blamed_for_its_own_objects(self):
        self.assert_report(self.run_behind("team", flags=("--check",)), [], status=0)
