"""An install that has been moved, what other build systems find in it, and the Debian package."""

import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from launching import BIN, LauncherTest

BUILD = BIN.parent
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(User C CXX Fortran)
find_package(MPI REQUIRED)
find_package(Tutti 0.1 REQUIRED)
add_executable(heat {EXAMPLES}/heat.c)
target_link_libraries(heat MPI::MPI_C m)
add_executable(kmeans {EXAMPLES}/kmeans.cpp)
target_link_libraries(kmeans Tutti::Team)
add_executable(life {EXAMPLES}/life.f90)
target_link_libraries(life MPI::MPI_Fortran)
file(WRITE ${{PROJECT_BINARY_DIR}}/found "${{MPIEXEC_EXECUTABLE}} ${{MPI_CXX_VERSION}}")
"""


def run(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, timeout=250, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout}{done.stderr}"
    return done.stdout


class Install(LauncherTest):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        run("cmake", "--install", BUILD, "--prefix", folder / "first")
        cls.prefix = (folder / "first").rename(folder / "moved")

    def run_job(self, program, *arguments):
        """Without the launcher's help in finding the library."""
        self.assertIn(f"{self.prefix}/lib", run("ldd", self.folder / program))
        done = self.call(self.prefix / "bin/mpiexec", "-n", 2, self.folder / program, *arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_nothing_in_it_leads_back_to_the_build(self):
        for path in self.prefix.rglob("*"):
            self.assertTrue(path.resolve(strict=True).is_relative_to(self.prefix), path)
            if path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
                self.assertNotIn(str(BUILD), run("readelf", "--dynamic", path), path)

    def test_the_wrapper_builds_a_program(self):
        run(self.prefix / "bin/mpicc", EXAMPLES / "heat.c", "-o", self.folder / "heat", "-lm")
        self.run_job("heat", 50, 10)

    def test_pkg_config_does(self):
        for name, compiler, source, arguments in (
            ("tutti", "cc", "heat.c", [50, 10]),
            ("tutti-fortran", "gfortran", "life.f90", []),
        ):
            description = self.prefix / f"lib/pkgconfig/{name}.pc"
            flags = shlex.split(run("pkg-config", "--cflags", "--libs", description))
            run(compiler, EXAMPLES / source, *flags, "-o", "program", "-lm", cwd=self.folder)
            self.run_job("program", *arguments)

    def test_cmake_does(self):
        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        run("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}", ".", cwd=self.folder)
        run("cmake", "--build", self.folder)
        self.assertEqual((self.folder / "found").read_text(), f"{self.prefix}/bin/mpiexec 5.0")
        self.run_job("heat", 50, 10)
        self.run_job("kmeans")
        self.run_job("life")

    def test_the_manual_pages_have_the_flags(self):
        pages = self.prefix / "share/man/man1"
        for page, flag in ("mpiexec", "hostfile"), ("tutti-sim", "platform"), ("mpicxx", "showme"):
            self.assertIn(rf"\-\-{flag}", (pages / f"{page}.1").read_text())

    def test_the_shell_completes_commands_and_flags(self):
        script = (
            'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tutti "$1";'
            'echo "${COMPREPLY[@]}"'
        )
        completion = self.prefix / "share/bash-completion/completions/tutti"
        for command, words, expected in (
            ("tutti", ["s"], "sim sweep status"),
            ("tutti", ["map", "--per"], "--periodic --per-node"),
            ("mpiexec", ["-n", "2", "--hostf"], "--hostfile"),
            ("tutti", ["run", "./pro"], ""),
        ):
            offered = run("bash", "-c", script, completion, self.prefix / "bin" / command, *words)
            self.assertEqual(offered.strip(), expected)


@unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "dpkg-dev is not installed")
class Package(LauncherTest):
    def test_it_takes_no_other_packages_path_and_works_where_it_is_unpacked(self):
        configuration = BUILD / "CPackConfig.cmake"
        fast = "CPACK_DEBIAN_COMPRESSION_TYPE=gzip"
        run("cpack", "--config", configuration, "-B", self.folder, "-D", fast)
        (package,) = self.folder.glob("tutti_*.deb")
        depends = run("dpkg-deb", "--field", package, "Depends")
        for wanted in "libc6", "libfabric1", "libhwloc15":
            self.assertIn(wanted, depends)
        self.assertNotIn("mpi", depends)
        root = self.folder / "root"
        run("dpkg-deb", "--extract", package, root)
        for path in root.rglob("*"):
            if path.is_symlink() or path.is_file():
                self.assertIn("tutti", str(path.relative_to(root)).lower())
        run(root / "usr/bin/mpicc.tutti", EXAMPLES / "heat.c", "-o", self.folder / "heat", "-lm")
        done = self.call(root / "usr/bin/mpiexec.tutti", "-n", 2, "./heat", 50, 10)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
