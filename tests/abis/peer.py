"""Builds programs with another MPI library's compiler wrapper and header."""

import os
import re
import subprocess
from pathlib import Path

# Open MPI hides what MPI-3 removed.
FLAGS = ["-w", "-D_GNU_SOURCE", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0"]
DEFINITION = re.compile(r"^#define (MPI_\w+) (.*)", re.MULTILINE)
PROTOTYPE = re.compile(r"^\w+ (P?MPI_\w+)\([^;]*\);", re.MULTILINE)
TYPEDEF = re.compile(r"^typedef [^;]*?(MPI_\w+)(\([^;]*\))?;", re.MULTILINE)
OBJECT = re.compile(r"^extern int (\w+)\[\];", re.MULTILINE)


class Peer:
    def __init__(self, abi, folder):
        self.compiler = f"mpicc.{abi}"
        self.folder = folder
        self.own_include = Path(os.environ["ABI_DIR"]) / abi / "include"
        self.own_header = (self.own_include / "mpi.h").read_text()
        text = self.compile("-E", "-dD", "-x", "c", "-", input="#include <mpi.h>\n")
        self.names = set(re.findall(r"\w+", text))
        (folder / "newer.h").write_text(self.supplement())
        # The linker sees a library with the newer functions, and the loader an empty one.
        newer = [name for name in PROTOTYPE.findall(self.own_header) if name not in self.names]
        for file, names in ("linked.so", newer), ("libnewer.so", []):
            source = "".join(f"void {name}(void) {{}}\n" for name in names)
            flags = ["-shared", "-Wl,-soname,libnewer.so", "-o", file, "-x", "c", "-"]
            self.compile(*flags, input=source, compiler="cc")

    def compile(self, *arguments, compiler=None, input=None):
        command = [compiler or self.compiler, *FLAGS, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, input=input, text=True, capture_output=True)
        assert done.returncode == 0, f"{command}:\n{done.stderr}"
        return done.stdout

    def constants(self):
        """The names that both headers have."""
        return [name for name, _ in DEFINITION.findall(self.own_header) if name in self.names]

    def supplement(self):
        """What the tests use and the peer is too old for."""
        lines = ["#include <mpi.h>"]
        for pattern in OBJECT, TYPEDEF, DEFINITION, PROTOTYPE:
            for match in pattern.finditer(self.own_header):
                if match[1] not in self.names:
                    weak = "__attribute__((weak)) " if pattern is OBJECT else ""
                    lines.append(weak + match[0])
        return "\n".join([*lines, ""])

    def build(self, name, *arguments, pie=True):
        position = ["-fPIE", "-pie"] if pie else ["-fPIE", "-no-pie"]
        newer = ["linked.so", "-Wl,-rpath,$ORIGIN,-z,dynamic-undefined-weak"]
        self.compile("-include", "newer.h", *position, *arguments, *newer, "-o", name, "-lm")
        return self.folder / name
