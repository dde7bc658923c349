"""Every example passes --check in silence, and leaks nothing."""

import os

from launching import BIN
from playing import SOURCES, Case, FaultTest, on_one_host, simulated

EXAMPLES = SOURCES.parent.parent / "examples"
BUILT = BIN.parent / "examples"
# The result of `race` is right by chance, which only a simulation makes certain.
COMPILED = {
    "halo.c": (Case("", ranks=8), (simulated, on_one_host)),
    "heat.c": (Case("101 50", ranks=6), (simulated, on_one_host)),
    "kmeans.cpp": (Case("", ranks=3), (simulated, on_one_host)),
    "lineage.c": (Case("", ranks=3), (on_one_host,)),
    "matrix_product.c": (Case("", ranks=5), (simulated, on_one_host)),
    "nbody.c": (Case("64 3", ranks=2), (simulated, on_one_host)),
    "poisson.c": (Case("24 2", ranks=4), (simulated, on_one_host)),
    "queens.c": (Case("9", ranks=3), (simulated, on_one_host)),
    "spectral.c": (Case("32 2", ranks=4), (simulated, on_one_host)),
    "race.c": (Case("", ranks=3), (simulated,)),
}


class ExampleTest(FaultTest):
    flags = ("--check",)

    def assert_passes(self, program, case, place):
        done = self.finish(self.begin(case, place, program))
        self.assert_report(done, [], status=0)
        self.assertNotEqual(done.stdout, "")

    def test_none_is_left_out(self):
        others = {"CMakeLists.txt", "KMeans.java", "life.f90"}
        self.assertEqual({path.name for path in EXAMPLES.iterdir()}, COMPILED.keys() | others)

    def test_c_and_cpp(self):
        for source, (case, places) in COMPILED.items():
            for place in places:
                with self.subTest(source=source, place=place.__name__):
                    self.assert_passes(BUILT / source.partition(".")[0], case, place)

    def test_fortran(self):
        if not os.environ.get("HAS_FORTRAN"):
            self.skipTest("the build has no Fortran modules")
        self.assertEqual(self.call(BIN / "mpifort", EXAMPLES / "life.f90").returncode, 0)
        self.assert_passes("./a.out", Case("", ranks=3), on_one_host)

    def test_java(self):
        if not (java := os.environ.get("JAVA")):
            self.skipTest("the build has no Java interface")
        flags = ("-x", f"CLASSPATH={BIN.parent}/lib/tutti.jar:{BIN.parent}/java/programs.jar")
        self.assert_passes(java, Case("-XX:TieredStopAtLevel=1 KMeans", flags=flags), on_one_host)
