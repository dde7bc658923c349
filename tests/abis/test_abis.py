"""The project's own tests, built with other libraries' wrappers, on Tutti."""

import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from launching import BIN, LauncherTest
from peer import Peer

HERE = Path(__file__).resolve().parent
TESTS = HERE.parent
SHARED = {
    "mpi": ["blocks", "buffers", "harness", "runner", "system_calls", "variants"],
    "rma": ["fixture"],
    "io": ["fixtures"],
}
PROGRAMS = (HERE / "programs.txt").read_text().split()


class Cases:
    abi = ""
    title = ""

    @classmethod
    def setUpClass(cls):
        if not shutil.which(f"mpicc.{cls.abi}"):
            raise unittest.SkipTest(f"mpicc.{cls.abi} is not installed")
        cls.peer = Peer(cls.abi, Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        shown = cls.peer.compile("-print-file-name=" + cls.library)
        cls.real_library = Path(shown.strip()).resolve()
        rpath = f"-Wl,--disable-new-dtags,-rpath,{cls.real_library.parent}"
        cls.guest = cls.peer.build("guest", HERE / "guest.c", rpath)

    def test_the_constants_are_the_peers(self):
        # A newer peer has these too, and Tutti reports its own version.
        skipped = {"MPI_VERSION", "MPI_SUBVERSION", "MPI_INTEGER16"}
        names = [name for name in self.peer.constants() if name not in skipped]
        self.assertGreater(len(names), 300)
        sizes = [f"sizeof(MPI_{name})" for name in ("Status", "Comm", "File", "Count", "Aint")]
        fields = [f"&((MPI_Status*)0)->MPI_{name}" for name in ("SOURCE", "TAG", "ERROR")]
        values = "".join(f"(long)({value})," for value in [*names, *sizes, *fields])
        source = f"#include <stddef.h>\n#include <mpi.h>\nlong values[] = {{{values}}};\n"
        listings = [
            self.peer.compile("-S", "-o", "-", "-x", "c", "-", *flags, input=source, compiler=cc)
            for cc, flags in ((None, []), ("cc", ["-I", self.peer.own_include]))
        ]
        theirs, ours = (re.findall(r"\.(?:quad|xword)\s+(\S+)", text) for text in listings)
        self.assertEqual(len(ours), len(names) + 8)
        self.assertEqual(
            dict(zip(names, theirs, strict=False)), dict(zip(names, ours, strict=False))
        )
        self.assertEqual(theirs, ours)

    def test_every_function_of_the_peer_is_there(self):
        def functions(library):
            listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
            return set(re.findall(r" [TW] (P?MPIX?_[A-Z]\w*[a-z]\w*)", listing))

        own = BIN.parent / "lib/tutti" / self.abi / self.library
        self.assertGreater(len(functions(self.real_library)), 400)
        self.assertEqual(functions(self.real_library) - functions(own), set())

    def test_our_tests_pass(self):
        common = [TESTS / folder / f"{name}.c" for folder in SHARED for name in SHARED[folder]]
        self.peer.compile("-include", "newer.h", "-fPIE", "-c", "-I", TESTS / "mpi", *common)
        for index, program in enumerate(PROGRAMS):
            folder = program.partition("/")[0]
            objects = [f"{name}.o" for name in {*SHARED["mpi"], *SHARED[folder]}]
            with self.subTest(program):
                source = TESTS / f"{program}.c"
                built = self.peer.build(
                    "test", "-I", TESTS / "mpi", source, *objects, pie=index % 2 == 0
                )
                self.assertIn("ok ", self.output_of("-n", 5 if "groups" in program else 3, built))

    def test_handles_that_the_loader_copies_into_the_program_work(self):
        fixed = self.peer.compile(HERE / "guest.c", "-fno-pie", "-no-pie", "-o", "fixed")
        self.assertEqual(fixed + self.output_of("-n", 3, self.peer.folder / "fixed"), "Tutti 3\n")

    def test_the_peers_cxx_bindings_load_and_work_without_callbacks(self):
        self.peer.compile(HERE / "guest.cpp", "-o", "guest++", compiler=f"mpicxx.{self.abi}")
        self.assertEqual(self.output_of("-n", 3, self.peer.folder / "guest++"), "3\n")
        done = self.mpiexec("-n", 1, self.peer.folder / "guest++", "callback")
        self.assertEqual(done.returncode, 1)
        self.assertIn("old C++ bindings", done.stderr)

    def test_an_extension_is_refused_aloud(self):
        done = self.mpiexec("-n", 1, self.guest, "extension")
        self.assertEqual(done.returncode, 0)
        self.assertIn("MPIX_Comm_revoke is an extension", done.stderr)

    def test_info_says_what_a_program_needs(self):
        done = self.call(BIN / "tutti", "info", self.guest)
        self.assertEqual(done.returncode, 0)
        self.assertIn(f"ABI:     {self.title}\nNo library or MPI symbol is missing", done.stdout)
        source = "int MPI_Init(), MPIX_Wish(); int wish() { return MPI_Init() + MPIX_Wish(); }"
        self.peer.compile("-shared", "-fPIC", "-x", "c", "-", "-o", "wish.so", input=source)
        done = self.call(BIN / "tutti", "info", self.peer.folder / "wish.so")
        self.assertEqual(done.returncode, 1)
        self.assertIn("the symbol MPIX_Wish is missing", done.stdout)
        self.assertIn("is not a file", self.call(BIN / "tutti", "info", self.folder).stderr)


class Mpich(Cases, LauncherTest):
    abi, title, library = "mpich", "MPICH's", "libmpich.so.12"


class Openmpi(Cases, LauncherTest):
    abi, title, library = "openmpi", "Open MPI's", "libmpi.so.40"
