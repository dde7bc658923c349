"""A program starts under the launcher as it does alone, and gets Tutti however it asks for MPI."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from launching import BIN, MPIEXEC, LauncherTest

HERE = Path(__file__).resolve().parent
RUN = (MPIEXEC, "-n", 3)
SIMULATE = (BIN / "tutti", "sim", "--platform", "flat:3")
VALGRIND = ("valgrind", "-q", "--error-exitcode=9", "--leak-check=full")
WRAPPER = ("sh", "-c", '"$@"', "wrapper")
STATIC_TLS = '__thread char big[8192] __attribute__((tls_model("initial-exec")));'
PLUGIN = """#include <mpi.h>
#include <stdio.h>
char text[8192];
void greet(void) { int n; MPI_Get_library_version(text, &n); printf("%.5s", text); }
"""
TOOL = """#include <dlfcn.h>
#include <stdio.h>
int MPI_Finalize(void) { puts("tool"); return ((int (*)())dlsym(RTLD_NEXT, "MPI_Finalize"))(); }
"""
IN_PLACE = """subroutine add() bind(c)
  include 'mpif.h'
  integer :: x, e
  x = 14
  call MPI_Init(e)
  call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  call MPI_Finalize(e)
  print '(i0)', x
end subroutine
"""


class LoadingTest(LauncherTest):
    compiler = BIN / "mpicc"
    # Flags that make the loader look for MPI before it looks in LD_LIBRARY_PATH.
    rpath = ()

    def build(self, name, *arguments, source=None, compiler=None):
        text = () if source is None else ("-x", "c", "-", "-x", "none")
        done = self.call(compiler or self.compiler, *text, *arguments, "-o", name, input=source)
        self.assertEqual(done.returncode, 0, done.stderr)
        return self.folder / name

    def library(self, name, source, *arguments, compiler=None):
        return self.build(name, "-shared", "-fPIC", *arguments, source=source, compiler=compiler)

    def guest(self, *arguments):
        return self.build("guest", HERE / "guest.c", "-Wl,--no-as-needed", *arguments, *self.rpath)

    def assert_prints(self, output, *command, **options):
        done = self.call(*command, **options)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, output, ""), command)


class Starting:
    def assert_starts(self, program, **options):
        for launcher in RUN, SIMULATE, RUN + WRAPPER:
            self.assert_prints("Tutti 3\n", *launcher, program, **options)

    def test_a_library_with_static_tls(self):
        source = STATIC_TLS + "char* mine(void) { return big; }"
        self.assert_starts(self.guest(self.library("libtls.so", source, compiler="cc")))

    def test_jemalloc(self):
        self.assert_starts(self.guest("-l:libjemalloc.so.2"))
        self.assert_starts(self.guest(), env={"LD_PRELOAD": "libjemalloc.so.2"})

    def test_sanitizers(self):
        for sanitizer in "address", "leak", "thread":
            with self.subTest(sanitizer):
                self.assert_starts(self.guest(f"-fsanitize={sanitizer}"))

    def test_valgrind_keeps_the_program_and_is_silent(self):
        self.assert_prints("Tutti 0\n", MPIEXEC, "-n", 1, *VALGRIND, self.guest())
        leak = "void* malloc(); __attribute__((constructor)) void leak() { *(char*)malloc(9) = 0; }"
        leaking = self.guest(self.library("libleak.so", leak, "-w", compiler="cc"))
        self.assertEqual(self.mpiexec("-n", 1, *VALGRIND, leaking).returncode, 9)

    def test_a_tool_that_is_linked_first_stays_first(self):
        guest = self.guest(self.library("libtool.so", TOOL))
        self.assert_prints("Tutti 0\ntool\n", MPIEXEC, "-n", 1, guest)


class Own(Starting, LoadingTest):
    def test_valgrind_is_silent_about_what_other_processes_write(self):
        program = self.build("transfers", "-g", HERE / "transfers.c")
        on_hosts = ("--host", "a,b", "--launcher", "fork", "--interface", "lo")
        for place in ("-n", 2, "--smallest-single-copy", "128KiB"), on_hosts:
            self.assert_prints("", MPIEXEC, *place, *VALGRIND[:3], program, hung=120)

    def test_an_allocator_need_not_have_aligned_alloc(self):
        source = "#include <stdlib.h>\nvoid* aligned_alloc(size_t a, size_t n) { abort(); }"
        allocator = {"LD_PRELOAD": str(self.library("liballocator.so", source, compiler="cc"))}
        program = self.build("transfers", HERE / "transfers.c")
        for launcher in RUN[:1], SIMULATE:
            self.assert_prints("", *launcher, "-n", 2, program, env=allocator)

    def test_a_program_without_mpi_runs_as_it_does_alone(self):
        self.assert_prints("", MPIEXEC, "-n", 1, *VALGRIND, "true")
        self.assert_prints("", MPIEXEC, "-n", 1, "sh", "-c", 'test -z "$LD_AUDIT"')

    def test_dlopen_still_searches_its_callers_runpath(self):
        (self.folder / "hidden").mkdir()
        self.library("hidden/libfound.so", "int found;", compiler="cc")
        source = '#include <dlfcn.h>\nint main() { return !dlopen("libfound.so", RTLD_NOW); }'
        flag = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/hidden"
        self.assert_prints("", *RUN, self.build("opener", flag, source=source, compiler="cc"))

    def test_dlopen_fails_on_a_bad_file_as_it_does_alone(self):
        whole = self.library("libwhole.so", "int whole;", compiler="cc").read_bytes()
        script = "import ctypes, sys\ntry: ctypes.CDLL(sys.argv[1])\nexcept OSError as e: print(e)"
        for index, content in enumerate([b"", b"INPUT(-lc)\n" * 20, whole[:100], None]):
            path = self.folder / f"bad{index}.so"
            path.mkdir() if content is None else path.write_bytes(content)
            alone = self.call(sys.executable, "-c", script, path).stdout
            self.assertIn(path.name, alone)
            self.assert_prints(alone, MPIEXEC, "-n", 1, sys.executable, "-c", script, path)

    def test_an_mpi_library_that_has_no_stand_in_stops_the_job(self):
        alien = self.library("libprivate.so", "void PMPI_Init(void) {}", compiler="cc")
        linked = self.build("linked", "-Wl,--no-as-needed", alien, source="int main() {}")
        script = "import ctypes; ctypes.CDLL('./libprivate.so'); print('loaded')"
        for command in (sys.executable, "-c", script), (linked,):
            done = self.mpiexec("-n", 2, *command)
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertIn("libprivate.so is an MPI library that Tutti cannot stand in", done.stderr)
        nested = (MPIEXEC, "-n", 1, MPIEXEC, "--stand-in", "off", "-n", 1)
        self.assert_prints("loaded\n", *nested, sys.executable, "-c", script)

    def test_a_process_takes_one_abi(self):
        script = "import ctypes; ctypes.CDLL('libmpi.so.12'); ctypes.CDLL('libmpi.so.40')"
        done = self.mpiexec("-n", 1, sys.executable, "-c", script)
        self.assertEqual(done.returncode, 1)
        self.assertIn("libmpi.so.40 is needed as well as another ABI's library", done.stderr)


class Foreign(Starting):
    abi = ""
    soname = ""

    @classmethod
    def setUpClass(cls):
        cls.compiler = f"mpicc.{cls.abi}"
        found = subprocess.check_output([cls.compiler, f"-print-file-name={cls.soname}"], text=True)
        cls.real_library = Path(found.strip()).resolve()
        cls.rpath = (f"-Wl,--disable-new-dtags,-rpath,{cls.real_library.parent}",)

    def test_a_program_gets_tutti_whatever_its_rpath_says(self):
        self.assert_starts(self.guest())
        on_hosts = ("--host", "a,b:2", "-launcher", "fork", "--interface", "lo")
        self.assert_prints("Tutti 3\n", MPIEXEC, *on_hosts, self.guest())

    def test_a_wrapper_may_set_the_library_path_or_preload_the_peer(self):
        self.rpath = ()
        folder, library = self.real_library.parent, self.real_library
        for change in f"LD_LIBRARY_PATH={folder}:$LD_LIBRARY_PATH", f"LD_PRELOAD={library}":
            self.assert_prints("Tutti 3\n", *RUN, "sh", "-c", f"{change} exec {self.guest()}")

    def test_a_wrapper_may_overwrite_the_loaders_variables(self):
        guest = self.guest()
        changes = ("LD_PRELOAD=libjemalloc.so.2", "LD_LIBRARY_PATH=/nowhere")
        script = "import os, sys; del os.environ['LD_PRELOAD']; "
        for wrapper in (
            ("env", *changes),
            ("env", "-u", "LD_PRELOAD", "-u", "LD_LIBRARY_PATH"),
            ("bash", "-c", f'{" ".join(changes)} "$0"'),
            (sys.executable, "-c", script + "import subprocess; subprocess.run(sys.argv[1])"),
            (
                sys.executable,
                "-c",
                script + "os.posix_spawn(sys.argv[1], ['g'], os.environ); os.wait()",
            ),
        ):
            self.assert_prints("Tutti 3\n", *RUN, *wrapper, guest)

    def test_dlopen_may_name_a_plugin_by_its_callers_folder(self):
        self.library("plugin.so", PLUGIN, *self.rpath)
        call = '((void (*)())dlsym(dlopen("$ORIGIN/plugin.so", RTLD_NOW), "greet"))();'
        host = self.build(
            "host", source=f"#include <dlfcn.h>\nint main() {{{call}}}", compiler="cc"
        )
        self.assert_prints("Tutti", MPIEXEC, "-n", 1, host)

    def test_a_restart_leaves_no_trace_in_the_environment(self):
        source = '#include <unistd.h>\nint main() { execlp("env", "env", NULL); }'
        program = self.build("show", "-Wl,--no-as-needed", *self.rpath, source=source)

        def loaders(command):
            return [line for line in self.lines_of("-n", 1, command) if "LD_" in line]

        self.assertEqual(loaders(program), loaders("env"))

    def test_a_library_that_is_loaded_later_gets_it_too(self):
        for link in "libmpi.so", "libprivate.so":
            (self.folder / link).symlink_to(self.real_library)
        for name in self.soname, self.real_library, self.folder / "libmpi.so", "./libprivate.so":
            script = (
                f"import ctypes; mpi = ctypes.CDLL('{name}'); text = bytes(8192);"
                "mpi.MPI_Get_library_version(text, bytes(4)); print(text[:5].decode())"
            )
            self.assert_prints("Tutti\n", MPIEXEC, "-n", 1, sys.executable, "-c", script)

    def test_so_does_a_dependency_of_a_dependency_with_an_rpath(self):
        (self.folder / "lib").mkdir()
        (self.folder / "lib" / self.soname).symlink_to(self.real_library)
        self.library("lib/libinner.so", PLUGIN)
        flags = ("-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN/lib", "-Llib", "-linner")
        self.library("outer.so", "int outer;", *flags, compiler="cc")
        command = (sys.executable, "-c", "import ctypes; ctypes.CDLL('./outer.so').greet()")
        jemalloc = {"LD_PRELOAD": "libjemalloc.so.2"}
        self.assert_prints("Tutti", MPIEXEC, "-n", 1, *command, env=jemalloc)

    def test_fortran_that_is_loaded_later_has_its_sentinels(self):
        (self.folder / "add.f90").write_text(IN_PLACE)
        flags = ("-shared", "-fPIC", "add.f90", *self.rpath)
        self.build("add.so", *flags, compiler=f"mpifort.{self.abi}")
        script = "import ctypes; ctypes.CDLL('./add.so').add()"
        self.assert_prints("42\n" * 3, *RUN, sys.executable, "-c", script)

    def test_an_install_may_lie_anywhere(self):
        other = Path(self.enterContext(tempfile.TemporaryDirectory("a b:c")))
        (other / "bin").mkdir()
        (other / "lib").mkdir()
        launcher = (shutil.copy(BIN / "tutti", other / "bin"), "run", "-n", 3)
        done = self.call(*launcher, self.guest())
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("see --stand-in", done.stderr)
        (other / "lib/tutti").symlink_to(BIN.parent / "lib/tutti")
        self.assert_prints("Tutti 3\n", *launcher, self.guest())

    def test_either_library_can_be_named_by_hand(self):
        folder = f"{BIN.parent}/lib//tutti/"
        for variable, file in (
            ("LD_PRELOAD", "stand-in/libtutti-preload.so"),
            ("LD_AUDIT", "/libtutti-loader.so"),
        ):
            self.assert_prints("Tutti 0\n", self.guest(), env={variable: folder + file})


class Mpich(Foreign, LoadingTest):
    abi, soname = "mpich", "libmpich.so.12"


class Openmpi(Foreign, LoadingTest):
    abi, soname = "openmpi", "libmpi.so.40"
