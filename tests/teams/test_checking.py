"""What --check says of roles that disagree. CTest sets TUTTI_BIN, and PROGRAM for the scenes."""

import os
import subprocess
import unittest
from pathlib import Path

TUTTI = Path(os.environ["TUTTI_BIN"]) / "tutti"
SOURCE = Path(__file__).with_name("disagreements.cpp")
SUM = "allreduce of 1 x int32 with sum"
PAIR = "allreduce of 1 x std::pair<int, long> with"
ROOTS = ("reduce of 1 x int32 with sum, root 0", "reduce of 1 x int32 with sum, root 1")
# The cause, and the calls of the first role and the last.
SCENES = {
    "operation": ("are in different operations", SUM, "barrier"),
    "operator": ("disagree on the operator", f"{PAIR} min", f"{PAIR} max"),
    "functor": (
        "disagree on the operator",
        "allreduce of 1 x int32 with std::plus<int>",
        "allreduce of 1 x int32 with std::multiplies<int>",
    ),
    "type": ("disagree on the element type", SUM, "allreduce of 1 x float32 with sum"),
    "struct": (
        "disagree on the element type",
        "allreduce of 1 x tutti::Indexed<double> with index_of_max",
        "allreduce of 1 x tutti::Indexed<float> with index_of_max",
    ),
    "size": (
        "disagree on the number of elements",
        "allreduce of 2 x int32 with sum",
        "allreduce of 3 x int32 with sum",
    ),
    "form": ("call different forms of an operation", SUM, SUM),
}


def run(scene: str, form: str, layout: str) -> subprocess.CompletedProcess[str]:
    command = [TUTTI, "run", "-n", "2", "--check", os.environ["PROGRAM"], scene, form, layout]
    return subprocess.run(command, text=True, capture_output=True, timeout=60, check=False)


def lines_of(output: str) -> list[str]:
    return [" ".join(line.split()) for line in output.splitlines()]


def both_sides(scene: str, calls: tuple[str, str], last: int) -> list[str]:
    source = SOURCE.read_text()
    first = 1 + source.count("\n", 0, source.index(f'in("{scene}", false)'))
    return [
        f"role 0 calls {calls[0]} {SOURCE.name}:{first}",
        f"role {last} calls {calls[1]} {SOURCE.name}:{first + 1}",
    ]


class Checking(unittest.TestCase):
    def expect_end(self, scene: str, form: str, layout: str, report: tuple[str, str, str]) -> None:
        done = run(scene, form, layout)
        self.assertEqual(done.returncode, 1, done.stderr)
        sides = both_sides(scene, report[1:], last=2 if layout == "shared" else 1)
        self.assertEqual(
            lines_of(done.stderr)[:3], [f"tutti: check: the roles of a team {report[0]}", *sides]
        )

    def test_a_disagreement_on_single_values_ends_the_job(self) -> None:
        for scene, report in SCENES.items():
            for form, layout in [("blocking", "world"), ("async", "world"), ("async", "shared")]:
                with self.subTest(scene=scene, form=form, layout=layout):
                    self.expect_end(scene, form, layout, report)

    def test_trusted_arguments_are_checked(self) -> None:
        self.expect_end("root", "blocking", "trusted", ("disagree on the root", *ROOTS))

    def test_an_exception_stays_one_and_gains_the_lines(self) -> None:
        done = run("root", "blocking", "world")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual(
            lines_of(done.stdout),
            ["reduce: the roles disagree on the root: 0 and 1", *both_sides("root", ROOTS, 1)],
        )


if __name__ == "__main__":
    unittest.main()
