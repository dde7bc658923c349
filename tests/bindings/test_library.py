"""The built library and header, as a linker and a compiler see them.

CTest sets LIBRARY, HEADER, CC and CXX, and SANITIZED in a sanitizer build.
"""

import os
import re
import subprocess
import unittest
from pathlib import Path

LIBRARY = os.environ["LIBRARY"]
HEADER = Path(os.environ["HEADER"])
WARNINGS = ["-Wall", "-Wextra", "-Wundef", "-pedantic", "-Werror"]
PRIVATE_CALLS = {"MPIR_Stage_request", "MPIR_Is_checked", "MPIR_Call_site", "MPIR_Describe_site"}


def output(*command: str) -> str:
    return subprocess.check_output(command, text=True)


def variables() -> set[str]:
    return set(re.findall(r"^extern \w+\* (MPI_\w+);", HEADER.read_text(), re.MULTILINE))


def exported() -> dict[str, tuple[str, str]]:
    """The address and the nm type letter of each symbol."""
    rows = (line.split() for line in output("nm", "-D", "--defined-only", LIBRARY).splitlines())
    return {name: (address, letter) for address, letter, name in rows}


class Library(unittest.TestCase):
    def test_exactly_the_declared_functions_are_exported(self) -> None:
        declared = set(re.findall(r"^\w+ (P?MPI_\w+)\(", HEADER.read_text(), re.MULTILINE))
        self.assertIn("PMPI_Allreduce_init_c", declared)
        self.assertEqual(set(exported()), declared | variables() | PRIVATE_CALLS)

    def test_each_function_is_a_weak_alias_of_its_profiling_twin(self) -> None:
        symbols = exported()
        names = {name.removeprefix("P") for name in symbols} - variables() - PRIVATE_CALLS
        self.assertIn("MPI_Send", names)
        for name in names:
            address, letter = symbols[f"P{name}"]
            self.assertEqual((letter, symbols[name]), ("T", (address, "W")), name)

    def test_the_library_never_calls_its_own_public_names(self) -> None:
        self.assertNotIn("MPI_", output("readelf", "--relocs", "--wide", LIBRARY))

    def test_the_soname_is_the_standard_one(self) -> None:
        self.assertIn("soname: [libmpi_abi.so.1]", output("readelf", "--dynamic", LIBRARY))

    @unittest.skipIf(os.environ.get("SANITIZED"), "the sanitizers need the shared C++ runtime")
    def test_the_cxx_runtime_is_linked_in(self) -> None:
        needed = re.findall(r"NEEDED.*\[(.*)\.so", output("readelf", "--dynamic", LIBRARY))
        self.assertIn("libc", needed)
        self.assertFalse({"libstdc++", "libgcc_s"} & set(needed))


class Header(unittest.TestCase):
    def test_it_compiles_without_warnings_with_every_constant_in_use(self) -> None:
        names = re.findall(r"^#define (MPI_\w+)", HEADER.read_text(), re.MULTILINE)
        self.assertIn("MPI_COMM_WORLD", names)
        uses = "".join(f"(void){name};\n" for name in names)
        source = f"#include <mpi.h>\n#include <mpi.h>\nint main(void) {{\n{uses}return 0;\n}}\n"
        for compiler, language, standard in [
            ("CC", "c", "c89"),
            ("CC", "c", "c11"),
            ("CXX", "c++", "c++98"),
            ("CXX", "c++", "c++20"),
        ]:
            with self.subTest(standard):
                command = [os.environ[compiler], f"-std={standard}", *WARNINGS, "-fsyntax-only"]
                command += [f"-I{HEADER.parent}", "-x", language, "-"]
                done = subprocess.run(
                    command, input=source, text=True, capture_output=True, check=False
                )
                self.assertEqual((done.returncode, done.stderr), (0, ""))


if __name__ == "__main__":
    unittest.main()
