"""The soak notices what it is there to notice."""

import os
import random
import unittest
from collections import Counter
from pathlib import Path

from watching import Watch, growth_in

BUILD = Path(os.environ["BUILD"])


class NoticingTest(unittest.TestCase):
    def faults_with(self, tampering):
        preload = ("-x", f"LD_PRELOAD={os.environ['TAMPERER']}", "-x", f"TAMPERING={tampering}")
        program = (str(BUILD / "tests/soak/soak_program"), "2", "20", "8", "0")
        command = [str(BUILD / "bin/tutti"), "run", "-n", "2", *preload, *program]
        return "\n".join(Watch(command, random.Random(0), Counter()).run())

    def test_one_wrong_bit(self):
        self.assertRegex(self.faults_with("flipping"), r"rank \d, step \d+ .*not true: memcmp")

    def test_a_report(self):
        self.assertIn("standard error:\na false report", self.faults_with("talking"))

    def test_a_leak(self):
        self.assertIn("in rank 1, allocated memory grew", self.faults_with("leaking"))

    def test_resident_memory_may_grow_only_early_or_by_its_allowance(self):
        self.assertIsNone(growth_in([(size, 0) for size in (1, 500, *[900] * 5, 1000)], 100))
        growth = growth_in([(size, 0) for size in (1, 500, *[900] * 5, 1001)], 100)
        self.assertEqual(growth, "resident memory grew from 900 to 1001 KiB")

    def test_a_pool_may_reach_new_peaks(self):
        self.assertIsNone(growth_in([(0, size) for size in (1, 2, 3, 500, 500, 900, 901, 999)], 0))
