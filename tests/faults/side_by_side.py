"""Runs the named tests a few at a time, as their jobs mostly sleep."""

import sys
import unittest
from concurrent.futures import ThreadPoolExecutor


def tests_in(suite):
    for member in suite:
        yield from tests_in(member) if isinstance(member, unittest.TestSuite) else [member]


def run_all(result):
    tests = list(tests_in(unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:])))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda test: test(result), tests))


if __name__ == "__main__":
    result = unittest.TextTestRunner().run(run_all)
    sys.exit(0 if result.testsRun > 0 and result.wasSuccessful() else 1)
