"""mpicc and mpicxx, in a moved install and with a compiler that prints its arguments."""

import shlex
import shutil

from launching import BIN, LauncherTest


class Wrappers(LauncherTest):
    def setUp(self):
        super().setUp()
        self.install("plain")
        compiler = self.script("compiler", '#!/bin/sh\nprintf "%s\\n" "$@"')
        self.environment |= {"TUTTI_CC": f"{compiler} c", "TUTTI_CXX": f"{compiler}  c++"}

    def install(self, name):
        self.prefix = self.folder / name
        shutil.copytree(BIN, self.prefix / "bin", symlinks=True)
        self.include = f"-I{self.prefix}/include"
        self.link = [f"-L{self.prefix}/lib", f"-Wl,-rpath,{self.prefix}/lib", "-lmpi_abi"]

    def wrap(self, *arguments, name="mpicc", **options):
        done = self.call(self.prefix / "bin" / name, *arguments, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_each_name_links_with_its_compiler(self):
        names = {"c": ["mpicc", "mpicc_abi"], "c++": ["mpicxx", "mpic++", "mpicxx_abi"]}
        for language, wrappers in names.items():
            teams = ["-ltutti_team"] if language == "c++" else []
            link = [*self.link[:-1], *teams, self.link[-1]]
            for name in wrappers:
                words = self.wrap("a b.c", "-DX=$(y)", name=name).splitlines()
                self.assertEqual(words, [language, self.include, "a b.c", "-DX=$(y)", *link])

    def test_no_link_flags_unless_linking(self):
        for arguments in ("-c a.c", "a.c -S", "-E -", "-MM a.c", "-fsyntax-only a.c", "-v", ""):
            words = self.wrap(*arguments.split()).splitlines()
            self.assertEqual(words, ["c", self.include, *arguments.split()])
        self.assertIn("-lmpi_abi", self.wrap("-MD", "a.c"))

    def test_queries(self):
        for query, expected in [
            ("-show", ["cc", self.include, *self.link]),
            ("--showme", ["cc", self.include, *self.link]),
            ("-c a.c -show", ["cc", self.include, "-c", "a.c"]),
            ("-compile-info", ["cc", self.include]),
            ("-link-info", ["cc", self.include, *self.link]),
            ("--showme:compile", [self.include]),
            ("-showme:link", self.link),
            ("--showme:incdirs", [f"{self.prefix}/include"]),
            ("--showme:libdirs", [f"{self.prefix}/lib"]),
            ("--showme:libs", ["mpi_abi"]),
        ]:
            self.assertEqual(self.wrap(*query.split(), env={"TUTTI_CC": ""}).split(), expected)
        self.assert_fails(self.call(BIN / "mpicc", "--showme:x"), 2, "no --showme:x")

    def test_shown_command_means_the_same_to_a_shell(self):
        self.install("odd, $name")
        arguments = ("a.c", '-DX="`y`"', "", "it's")
        shown = self.call("sh", "-c", self.wrap("-show", *arguments)).stdout
        self.assertEqual(shown, self.wrap(*arguments))
        self.assertIn(f"-Xlinker\n{self.prefix}/lib\n", shown)

    def test_found_through_a_link_on_the_path(self):
        (self.folder / "mpicc").symlink_to(self.prefix / "bin/mpicc")
        done = self.call("mpicc", "--showme:compile", env={"PATH": str(self.folder)})
        self.assertEqual(shlex.split(done.stdout), [self.include])

    def test_missing_compiler(self):
        done = self.call(BIN / "mpicc", "a.c", env={"TUTTI_CC": "absent"})
        self.assert_fails(done, 127, "compiler absent .*TUTTI_CC")
