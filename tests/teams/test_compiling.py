"""What a user sees who compiles a Team program with mpicxx, and what Rust's mpi crate sees."""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

BIN = Path(os.environ["TUTTI_BIN"])
HERE = Path(__file__).parent


def run(*command, **options):
    environment = os.environ | {"LC_ALL": "C", "TUTTI_CXX": "g++"}
    return subprocess.run(command, env=environment, text=True, capture_output=True, **options)


class Mpicxx(unittest.TestCase):
    def test_each_mistake_gets_one_readable_error(self):
        source = HERE / "mistakes.cc"
        expected = {
            number: line.partition("// ")[2]
            for number, line in enumerate(source.read_text().splitlines(), 1)
            if line.startswith("  team.")
        }
        output = run(BIN / "mpicxx", "-std=c++20", "-fsyntax-only", source).stderr
        found, line = [], 0
        for at, error in re.findall(
            r"mistakes.cc:(\d+):\d+: +required from here|error: (.*)", output
        ):
            if at:
                line = int(at)
            else:
                found.append((line, error))
        self.assertEqual([line for line, _ in found], list(expected), output)
        for line, error in found:
            self.assertIn(expected[line], error)

    def test_an_older_standard_is_named_as_the_cause(self):
        command = [BIN / "mpicxx", "-std=c++17", "-fsyntax-only", "-xc++", "-"]
        output = run(*command, input="#include <tutti/team.hpp>").stderr
        self.assertIn("compile with -std=c++20", output)

    def test_the_program_of_the_readme_links_and_runs(self):
        readme = (HERE.parents[1] / "README.md").read_text()
        source = re.search(r"```cpp\n(#include <tutti/team.hpp>.*?)```", readme, re.DOTALL)[1]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "first.cpp").write_text(source)
            built = run(BIN / "mpicxx", "-std=c++20", "first.cpp", cwd=folder)
            self.assertEqual(built.returncode, 0, built.stderr)
            output = run(BIN / "mpiexec", "-n", "3", "./a.out", cwd=folder, check=True).stdout
        self.assertEqual(output, "role 2 is first, at 0.33; 3 names, the last is role-2\n")


class Rsmpi(unittest.TestCase):
    def test_the_flags_that_it_keeps_are_enough(self):
        shown = shlex.split(run(BIN / "mpicc", "-show", check=True).stdout)
        kept = [word for word in shown if word[:2] in ("-I", "-L", "-l")]
        folders = ":".join(word[2:] for word in kept if word.startswith("-L"))
        with tempfile.TemporaryDirectory() as folder:
            strict = ["-std=c11", "-pedantic-errors", "-Wundef", "-Werror"]
            built = run("cc", *strict, HERE / "rsmpi_needs.c", *kept, cwd=folder)
            self.assertEqual(built.returncode, 0, built.stderr)
            done = run("env", f"LD_LIBRARY_PATH={folders}", "./a.out", cwd=folder)
        self.assertEqual(done.stdout, "10 kinds of handle\n", done.stderr)


if __name__ == "__main__":
    unittest.main()
