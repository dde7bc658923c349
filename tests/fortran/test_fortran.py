"""Builds Fortran programs as a user does, and runs them. CTest sets BUILD, the build folder."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
HERE = Path(__file__).parent
TUTTI = BUILD / "bin" / "tutti"


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def attempt(self, *command):
        return subprocess.run(
            command, cwd=self.folder, text=True, capture_output=True, timeout=100, check=False
        )

    def succeed(self, *command):
        done = self.attempt(*command)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def build(self, compiler, *words):
        """Words that name a file of this folder stand for it."""
        paths = [HERE / word if (HERE / word).is_file() else word for word in words]
        self.succeed(compiler, "-o", "program", HERE / "checks.f90", *paths)

    def run_on(self, *sizes):
        for ranks in sizes:
            self.succeed(TUTTI, "run", "-n", str(ranks), "./program")

    def expect_sentinels_to_work_in_any_spelling(self, compiler, bindings):
        """One program has an object for each binding and spelling."""
        names = []
        for binding in bindings:
            for flag in ("-funderscoring", "-fno-underscoring", "-fsecond-underscore", "-ff2c"):
                names.append(name := f"part{len(names)}")
                flags = [
                    flag,
                    "-fallow-argument-mismatch",
                    f"-DBINDING={binding}",
                    f"-DNAME={name}",
                ]
                self.succeed(compiler, "-c", *flags, HERE / "sentinels.F90", "-o", f"{name}.o")
        calls = "".join(f"void {name}(void); {name}();" for name in names)
        (self.folder / "main.c").write_text(
            "void MPI_INIT(int*), MPI_FINALIZE(int*);"
            f"int main(void) {{ int e; MPI_INIT(&e); {calls} MPI_FINALIZE(&e); }}"
        )
        for flags in (["-pie"], ["-no-pie"]):
            self.build(compiler, "main.c", *(f"{name}.o" for name in names), *flags)
            self.run_on(2)

    def expect_every_spelling_of_each_block(self, library):
        rows = self.succeed("nm", "-D", "--defined-only", library).splitlines()
        variables = {name for _, letter, name in map(str.split, rows) if letter in "BD"}
        blocks = {name.lower().rstrip("_") for name in variables if not name.startswith("__")}
        self.assertGreaterEqual(len(blocks), 6)
        for name in blocks:
            self.assertLessEqual({name, f"{name}_", f"{name}__", name.upper()}, variables)

    def expect_sentinels_to_work_in_two_libraries(self, compiler):
        (self.folder / "total.f90").write_text("""integer function total() bind(c)
            use mpi
            total = 1
            call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
            end""")
        for name in "first.so", "second.so":
            self.succeed(compiler, "-shared", "-fPIC", "total.f90", "-o", name)
        script = (
            "from ctypes import CDLL; a, b = CDLL('./first.so'), CDLL('./second.so');"
            "a.MPI_Init(None, None); print(a.total(), b.total()); a.MPI_Finalize()"
        )
        output = self.succeed(TUTTI, "run", "-n", "2", sys.executable, "-c", script)
        self.assertEqual(output, "2 2\n2 2\n")


class Own(Case):
    def test_libraries_that_are_loaded_apart(self):
        self.expect_sentinels_to_work_in_two_libraries(BUILD / "bin" / "mpifort")

    def test_the_include_file(self):
        self.build(BUILD / "bin" / "mpif77", "include_file.f", "-fno-pie", "-no-pie")
        self.run_on(1, 3)
        self.succeed(TUTTI, "sim", "-n", "4", "--platform", "torus:4", "./program")

    def test_the_module_mpi(self):
        self.build(BUILD / "bin" / "mpif90", "use_mpi.f90", "-O2")
        self.run_on(1, 3)

    def test_the_module_mpi_f08(self):
        self.build(BUILD / "bin" / "mpifort", "use_mpi_f08.f90", "from_c.c")
        self.run_on(1)

    def test_array_sections(self):
        self.build(BUILD / "bin" / "mpifort", "sections.f90", "-O1")
        self.run_on(1, 3)

    def test_only_what_is_received_changes(self):
        self.build(BUILD / "bin" / "mpifort", "received.f90", "requests_in_c.c")
        self.run_on(1, 3)
        self.succeed(TUTTI, "run", "-n", "2", "--check", "./program")

    def test_components(self):
        self.build(BUILD / "bin" / "mpifort", "components.f90", "-O1")
        self.run_on(1)
        self.succeed(TUTTI, "run", "-n", "1", "--check", "./program")

    def test_spellings(self):
        self.expect_sentinels_to_work_in_any_spelling(BUILD / "bin" / "mpifort", [1, 2, 3])
        self.expect_every_spelling_of_each_block(BUILD / "lib" / "libtutti_fortran.so")

    def test_the_example(self):
        self.build(BUILD / "bin" / "mpifort", "../../examples/life.f90")
        self.run_on(1, 5)

    def compile_text(self, name, text, *flags):
        (self.folder / name).write_text(text)
        return self.attempt(BUILD / "bin" / "mpifort", "-fsyntax-only", *flags, name)

    def test_the_include_file_is_standard_in_both_forms(self):
        text = "      implicit none\n      include 'mpif.h'\n      end\n"
        for name in ("fixed.f", "free.f90"):
            done = self.compile_text(name, text, "-std=f95", "-Wall")
            self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_the_modules_refuse_wrong_arguments(self):
        for module, call, complaint in [
            ("mpi", "MPI_Barrier(MPI_COMM_WORLD)", "ierror"),
            ("mpi_f08", "MPI_Barrier(MPI_INTEGER)", "no specific subroutine"),
        ]:
            done = self.compile_text("wrong.f90", f"use {module}\ncall {call}\nend\n")
            self.assertIn(complaint, done.stderr)

    def test_the_pointer_forms_of_the_module_mpi(self):
        text = """use, intrinsic :: iso_c_binding
            use mpi
            type(c_ptr) :: address
            call MPI_Init(ierror)
            call MPI_Alloc_mem(8_MPI_ADDRESS_KIND, MPI_INFO_NULL, address, ierror)
            call check(c_associated(address), 'address')
            call MPI_Finalize(ierror)
            end"""
        (self.folder / "pointer.f90").write_text(text)
        self.build(BUILD / "bin" / "mpifort", "pointer.f90")
        self.run_on(1)

    def test_every_declared_procedure_is_exported(self):
        source = (BUILD / "src" / "fortran" / "standard" / "modules.f90").read_text()
        declared = re.findall(r"^ +(?:subroutine|function) (P?MPI_\w+)\(", source, re.MULTILINE)
        wanted = {f"{name.lower()}_" for name in declared if "_function" not in name}
        self.assertIn("pmpi_isend_c_f08ts_", wanted)
        library = BUILD / "lib" / "libtutti_fortran.so"
        self.assertEqual(
            wanted - set(self.succeed("nm", "-Dj", "--defined-only", library).split()), set()
        )
        self.assertNotIn("gfortran", self.succeed("readelf", "--dynamic", library))

    def test_the_wrapper_says_when_there_are_no_bindings(self):
        (self.folder / "bin").mkdir()
        shutil.copy(TUTTI, self.folder / "bin" / "mpifort")
        done = self.attempt("bin/mpifort", "program.f90")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("built without Fortran; install gfortran", done.stderr)


class Foreign:
    """Programs that another library's compiler has built."""

    def setUp(self):
        if not shutil.which(self.compiler):
            self.skipTest(f"there is no {self.compiler}")
        super().setUp()

    def test_the_include_file(self):
        # The second form names every library, used or not, as packages often do.
        for flags in (["-fPIE", "-pie"], ["-fno-pie", "-no-pie", "-Wl,--no-as-needed"]):
            with self.subTest(flags):
                self.build(self.compiler, "include_file.f", "-fallow-argument-mismatch", *flags)
                self.run_on(3)

    def test_libraries_that_are_loaded_apart(self):
        self.expect_sentinels_to_work_in_two_libraries(self.compiler)

    def test_the_module_mpi(self):
        self.build(self.compiler, "use_mpi.f90")
        self.run_on(3)

    def test_spellings(self):
        self.expect_sentinels_to_work_in_any_spelling(self.compiler, [1, 2])
        self.expect_every_spelling_of_each_block(self.library)

    def test_an_extension_is_refused_aloud(self):
        text = """include 'mpif.h'
            call MPI_Init(ierror)
            call MPIX_Comm_revoke(MPI_COMM_WORLD, ierror)
            call check(ierror == MPI_ERR_UNSUPPORTED_OPERATION, 'refused')
            call MPI_Finalize(ierror)
            end"""
        (self.folder / "extension.f90").write_text(text)
        # The peer itself may be built without it.
        self.build(self.compiler, "extension.f90", self.library, "-Wl,--allow-shlib-undefined")
        done = self.attempt(TUTTI, "run", "-n", "1", "./program")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("MPIX_Comm_revoke is an extension", done.stderr)

    def test_every_standard_procedure_of_the_peer_is_there(self):
        def procedures(library):
            names = self.succeed("nm", "-Dj", "--defined-only", library).split()
            return {name for name in names if re.fullmatch(self.procedure_names, name)}

        peer = self.succeed(self.compiler, f"-print-file-name={self.library.name}").strip()
        self.assertGreater(len(procedures(peer)), 1000)
        self.assertEqual(procedures(peer) - procedures(self.library), set())


class Mpich(Foreign, Case):
    compiler = "mpifort.mpich"
    library = BUILD / "lib/tutti/mpich/libmpichfort.so.12"
    procedure_names = r"(?!.*_f08)(p?mpi_[a-z0-9_]+|__mpi_sizeofs_\w+)"


class Openmpi(Foreign, Case):
    compiler = "mpifort.openmpi"
    library = BUILD / "lib/tutti/openmpi/libmpi_mpifh.so.40"
    procedure_names = r"p?mpix?_[a-z0-9_]+"


if __name__ == "__main__":
    unittest.main()
