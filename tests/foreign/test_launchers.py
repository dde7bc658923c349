"""Jobs under the real Hydra and prterun. HYDRA and PRTERUN name other copies to test with."""

import ctypes
import fcntl
import os
import select
import shutil
import signal
import socket
import struct
import unittest
from pathlib import Path

from jobs import BUILD, HUNG, SCENES, JobTest, column, finish

HEAT = (BUILD / "examples/heat", 64, 20)
PRRTE_BIN = Path(__file__).resolve().parents[2] / ".cache/prrte/bin"
HYDRA = os.environ.get("HYDRA") or shutil.which("mpiexec.hydra")
PRTERUN = os.environ.get("PRTERUN") or shutil.which("prterun", path=PRRTE_BIN)


def isolate():
    """Leaves this process only a loopback interface, on a host named localhost, if it may.

    The launchers connect only over loopback anyway, but listen on all addresses.
    """
    new_network, new_host_name, set_interface_flags, up = 0x40000000, 0x04000000, 0x8914, 1
    if ctypes.CDLL(None).unshare(new_network | new_host_name) != 0:
        return False
    socket.sethostname("localhost")
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))
    return True


ISOLATED = isolate()


class AnyLauncher:
    """A subclass gives `launcher`, the command, and `two_hosts()`, for ranks as 0 0 1 1 1."""

    def job(self, *arguments):
        return self.call(*self.launcher, *arguments)

    def output_of(self, *arguments):
        return self.assert_succeeds(self.job(*arguments))

    def assert_ends(self, done, status, pattern):
        self.assert_fails(done, pattern)
        self.assertEqual(done.returncode, status)
        self.assert_soon(lambda: not self.survivors())

    def test_heat(self):
        self.assertRegex(self.output_of("-n", 4, *HEAT), r"on 2 x 2 ranks.*\n.*: correct")

    def test_programs_of_the_suite(self):
        for program in ("send_modes", "communicators"):
            done = self.job("-n", 3, BUILD / f"tests/mpi/mpi_{program}")
            self.assertEqual(done.returncode, 0, done.stderr)

    def test_a_parent_outlasts_the_job_that_it_has_spawned(self):
        parent = ("-n", 1, "env", "TUTTI_INTERFACE=lo", "sh", "-c")
        self.output_of(*parent, '"$0" spawn 0 && test -e result', SCENES)
        self.assert_fails(self.job(*parent, '"$0" spawn 7', SCENES), "spawned job .* status 7")
        done = self.job(*parent, '"$0" spawn disconnect_alone', SCENES)
        self.assert_fails(done, "spawned job .* status 1")

    def test_two_programs_in_one_job(self):
        output = self.output_of("-n", 1, SCENES, "facts", ":", "-n", 2, SCENES, "facts")
        self.assertEqual(column(output, "app"), [0, 1, 1])
        self.assertEqual(column(output, "sum"), [3, 3, 3])
        self.assertEqual(column(output, "local"), [3, 3, 3])
        self.assertEqual(column(output, "pmix"), [self.uses_pmix] * 3)

    def test_job_of_one_can_run_programs_in_turn(self):
        output = self.output_of("-n", 1, "sh", "-c", '"$0" facts && "$0" facts', SCENES)
        self.assertEqual(column(output, "size"), [1, 1])

    def test_two_hosts(self):
        # Standard error is not checked, as prterun at times warns about its remote shell.
        done = self.job(*self.two_hosts(), "-n", 5, SCENES, "facts")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(column(done.stdout, "local"), [2, 2, 3, 3, 3])
        self.assertEqual(column(done.stdout, "sum"), [10] * 5)
        done = self.job(*self.two_hosts(), "-n", 5, *HEAT)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(": correct", done.stdout)

    def test_two_hosts_agree_on_a_provider(self):
        """That takes a second exchange of cards."""
        # On its second host, prterun would put its own release of libfabric first.
        program = ("env", "-u", "LD_LIBRARY_PATH", "TUTTI_PROVIDER=tcp;ofi_rxm", SCENES, "facts")
        done = self.job(*self.two_hosts(), "-n", 5, *program)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(column(done.stdout, "sum"), [10] * 5)

    def test_abort_on_the_second_host(self):
        done = self.job(*self.two_hosts(), "-n", 5, SCENES, "abort", 5)
        self.assert_ends(done, 5, "tutti: rank 4: MPI_Abort")

    def test_abort_gives_its_code(self):
        for code, status in ((42, 42), (256, 1)):
            done = self.job("-n", 3, SCENES, "abort", code)
            self.assert_ends(done, status, "tutti: rank 2: MPI_Abort")

    def test_exit_without_finalize(self):
        for code, status in ((0, 1), (3, 3)):
            done = self.job("-n", 2, SCENES, "exit", code)
            self.assert_ends(done, status, f"rank 1 on .* status {code} without .* MPI_Finalize")

    def test_killed_rank(self):
        self.assertNotEqual(self.job("-n", 3, SCENES, "kill").returncode, 0)
        self.assert_soon(lambda: not self.survivors())

    def test_finalize_in_an_exit_handler(self):
        self.assertEqual(self.output_of("-n", 2, SCENES, "finalize_at_exit"), "")

    def test_forked_child_does_not_speak_for_the_rank(self):
        self.assertEqual(self.output_of("-n", 2, SCENES, "fork"), "")

    def test_signals_reach_only_the_program(self):
        self.assertEqual(self.output_of("-n", 2, SCENES, "signal"), f"signal {signal.SIGUSR2}\n")

    def test_child_cannot_take_the_rank(self):
        done = self.job("-n", 2, SCENES, "system", f"'{SCENES}' facts")
        self.assertRegex(done.stderr, "child of a rank|rank 1 is taken by process")
        self.assertEqual((done.returncode, done.stdout), (0, "child failed\n"))

    def test_child_can_run_a_job_of_its_own(self):
        command = f"'{BUILD}/bin/mpiexec' -n 3 '{SCENES}' facts"
        output = self.output_of("-n", 2, SCENES, "system", command)
        self.assertEqual(column(output.removesuffix("child ran\n"), "size"), [3, 3, 3])

    def test_lines_appear_at_once(self):
        job = self.start(*self.launcher, "-n", 2, SCENES, "await_file", self.folder / "seen")
        self.assertTrue(select.select([job.stdout], [], [], HUNG)[0])
        (self.folder / "seen").touch()
        self.assertEqual(self.assert_succeeds(finish(job)), "waiting\n")


class Hydra(AnyLauncher, JobTest):
    launcher = (HYDRA, "-launcher", "fork", "-iface", "lo")
    uses_pmix = 0

    @classmethod
    def setUpClass(cls):
        if HYDRA is None:
            raise unittest.SkipTest("there is no mpiexec.hydra; run scripts/setup test")

    def two_hosts(self):
        return ("-hosts", "127.0.0.2:2,127.0.0.3:3")

    def test_hosts_in_turn(self):
        output = self.output_of("-hosts", "127.0.0.2,127.0.0.3", "-n", 3, SCENES, "facts")
        self.assertEqual(column(output, "local"), [2, 1, 2])

    def test_universe_size(self):
        output = self.output_of("-usize", 9, "-n", 2, SCENES, "facts")
        self.assertEqual(column(output, "universe"), [9, 9])

    def test_port_in_place_of_a_descriptor(self):
        self.assertIn(": correct", self.output_of("-pmi-port", "-n", 3, *HEAT))
        done = self.job("-pmi-port", "-n", 2, SCENES, "system", f"'{SCENES}' facts")
        self.assertIn("rank 1 is taken by process", done.stderr)
        self.assertEqual((done.returncode, done.stdout), (0, "child failed\n"))


class Prterun(AnyLauncher, JobTest):
    launcher = (PRTERUN, "--allow-run-as-root", "--map-by", "slot:oversubscribe")
    uses_pmix = 1

    @classmethod
    def setUpClass(cls):
        if PRTERUN is None:
            raise unittest.SkipTest("there is no prterun; run scripts/setup test, with micromamba")
        if not (BUILD / "lib/tutti/libtutti_pmix.so").exists():
            raise unittest.SkipTest("Tutti was built without PMIx")

    def two_hosts(self):
        if not ISOLATED or not shutil.which("ip"):
            self.skipTest("a second host takes ip, and the right to make namespaces")
        # PRRTE's daemons refuse loopback. Both ends of this link are in the test's own namespace.
        if not any(name == "near" for _, name in socket.if_nameindex()):
            for command in (
                "link add near up type veth peer name far",
                "link set far up",
                "address add 198.51.100.1/24 dev near",
            ):
                self.assert_succeeds(self.call("ip", *command.split()))
        shell = self.folder / "remote_shell"
        shell.write_text(
            '#!/bin/sh\nhost=$1\nshift\nexec unshare --uts sh -c "hostname $host; $*"\n'
        )
        shell.chmod(0o755)
        return ("--prtemca", "plm_ssh_agent", shell, "--host", "localhost:2,second:3")

    def test_child_inherits_no_socket(self):
        command = "find /proc/$$/fd -lname 'socket:*' ! -name '[012]'; true"
        self.assertEqual(self.output_of("-n", 2, SCENES, "system", command), "child ran\n")

    def test_second_program_of_a_task(self):
        # The tasks stay, as prterun itself may crash or hang when such a job ends.
        script = '"$0" none && [ "$PMIX_RANK" = 0 ] && "$0" facts >report 2>&1; exec sleep 120'
        report = self.folder / "report"
        report.touch()
        self.start(*self.launcher, "-n", 2, "sh", "-c", script, SCENES)
        self.assert_soon(lambda: report.read_text().endswith("\n"))
        self.assertIn("an earlier program has had rank 0", report.read_text())

    def test_library_without_its_module(self):
        shutil.copy(BUILD / "lib/libmpi_abi.so.1", self.folder)
        done = self.job("-n", 2, "env", f"LD_LIBRARY_PATH={self.folder}", SCENES, "facts")
        self.assert_fails(done, "cannot load PMIx .*libtutti_pmix.so.* install libpmix")
        self.assertEqual(done.stdout, "")

    def test_server_that_has_gone(self):
        lines = self.output_of("-n", 1, "env").splitlines()
        variables = dict(line.split("=", 1) for line in lines if line.startswith("PMIX_"))
        done = self.call(SCENES, "facts", env=variables)
        self.assert_fails(done, r"another launcher \(PMIX_NAMESPACE=.*PMIx_Init gave")
        self.assertEqual(done.stdout, "")
