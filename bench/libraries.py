"""The libraries that `compare` measures: how each is found, compiles, and runs a job."""

import argparse
import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

BENCH = Path(__file__).resolve().parent
SOURCES = (
    "collectives",
    "datatypes",
    "main",
    "measure",
    "messages",
    "one_sided",
    "patterns",
    "spells",
    "threads",
)
TUTTI = "Tutti"


class RunError(Exception):
    """A build or a job failed."""


@dataclass
class Network:
    """Hosts that take one rank each, or none for this host's loopback. The peers use plain TCP."""

    hosts: list[str]
    interface: str
    provider: str | None


@dataclass
class Layout:
    ranks: int
    network: Network | None = None
    spawns: bool = False
    has_threads: bool = False

    @property
    def hosts(self) -> list[str]:
        return self.network.hosts if self.network else []

    @property
    def crowded(self) -> bool:
        return not self.hosts and self.ranks > len(os.sched_getaffinity(0))

    @property
    def has_spells(self) -> bool:
        """Whether there are just two cores at work, which may or may not share a cache."""
        return self.ranks == 2 and not (self.network or self.crowded or self.has_threads)


@dataclass
class Tuning:
    """What a library needs on its launcher's command line and in the environment."""

    flags: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)


Tuner = Callable[[Layout], Tuning | None]


def tune_tutti(layout: Layout) -> Tuning | None:
    if network := layout.network:
        flags = ["--interface", network.interface]
        flags += ["--provider", network.provider] if network.provider else []
        if network.hosts:
            return Tuning([*flags, "--host", ",".join(network.hosts), "--bind-to", "none"])
        names = ",".join(f"host{rank}" for rank in range(layout.ranks))
        return Tuning([*flags, "--host", names, "-launcher", "fork"])
    # The defaults, unless the variable names a profile.
    return Tuning([], {"TUTTI_TUNING_PROFILE": os.environ.get("TUTTI_TUNING_PROFILE", "none")})


def tune_mpich(layout: Layout) -> Tuning | None:
    if layout.crowded:
        return None
    # Its launcher refuses to spawn from a job that is bound.
    flags = [
        "-hosts",
        "localhost",
        *([] if layout.spawns or layout.has_threads else ["-bind-to", "core"]),
    ]
    if not (network := layout.network):
        return Tuning(flags, {"UCX_TLS": "self,sm"})
    # For its two devices, UCX and libfabric.
    environment = {"UCX_TLS": "self,tcp", "UCX_NET_DEVICES": network.interface}
    environment |= {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": network.interface}
    if not network.hosts:
        return Tuning(flags, environment | {"MPIR_CVAR_NOLOCAL": "1"})
    flags = ["-hosts", ",".join(network.hosts), "-iface", network.interface]
    return Tuning(flags, environment)


def tune_open_mpi(layout: Layout) -> Tuning | None:
    # "vader" is the shared-memory transport's name in version 4, and its alias since.
    settings = {"pml": "ob1", "btl": "self,vader", "mpi_yield_when_idle": str(int(layout.crowded))}
    if network := layout.network:
        # UCX would carry one-sided calls through shared memory.
        settings |= {"btl": "self,tcp", "btl_tcp_if_include": network.interface, "osc": "^ucx"}
    elif layout.spawns:
        # Its shared memory does not reach another job.
        settings |= {"btl": "self,vader,tcp", "btl_tcp_if_include": "lo"}
    if layout.hosts:
        placement = ["--host", ",".join(layout.hosts), "--bind-to", "none"]
        placement += ["--oversubscribe"] if layout.spawns else []
    elif layout.crowded or layout.spawns or layout.has_threads:
        placement = ["--oversubscribe", "--bind-to", "none"]
    else:
        placement = ["--use-hwthread-cpus", "--map-by", "core", "--bind-to", "hwthread"]
    environment = {f"OMPI_MCA_{name}": value for name, value in settings.items()}
    return Tuning(["--allow-run-as-root", *placement], environment)


def tune_intel_mpi(layout: Layout) -> Tuning | None:
    if layout.network:
        return None
    # It pins by default.
    waiting = {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"} if layout.crowded else {}
    return Tuning(["-hosts", "localhost"], {"I_MPI_FABRICS": "shm", **waiting})


@dataclass
class Library:
    name: str
    compiler: str
    launcher: str
    tune: Tuner
    link_flags: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)


def installed_at(prefix: Path, name: str, tune: Tuner) -> Library:
    """Goes round the compiler wrapper, which often names a compiler that is not installed."""
    libraries = prefix / "lib"
    link_flags = [f"-I{prefix}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lmpi"]
    # No LD_LIBRARY_PATH: the launcher's ssh would then load the prefix's OpenSSL, and refuse it.
    environment = {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    return Library(name, "cc", str(prefix / "bin/mpiexec"), tune, link_flags, environment)


def find_peer(prefix: Path | None, name: str, debian_suffix: str, tune: Tuner) -> Library | None:
    if prefix:
        return installed_at(prefix, name, tune)
    compiler = shutil.which(f"mpicc.{debian_suffix}")
    return Library(name, compiler, f"mpiexec.{debian_suffix}", tune) if compiler else None


def find_intel_mpi(prefix: Path, mpich_abi: Path | None) -> Library:
    """Intel's runtime package has no headers, but runs what was built for MPICH's ABI."""
    library = installed_at(prefix, "Intel MPI", tune_intel_mpi)
    library.environment |= {"I_MPI_ROOT": str(prefix), "LD_LIBRARY_PATH": str(prefix / "lib")}
    if not (prefix / "include/mpi.h").exists():
        if not mpich_abi:
            raise RunError(f"{prefix} has no mpi.h, so it needs --mpich-abi or --mpich")
        library.link_flags = installed_at(mpich_abi, "MPICH", tune_mpich).link_flags
    return library


def existing_folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {text}")
    return Path(text).resolve()


def add_library_options(parser: argparse.ArgumentParser) -> None:
    for flag, text in (
        ("--tutti", "Tutti's build folder (default: build)"),
        ("--openmpi", "an Open MPI to use instead of Debian's"),
        ("--mpich", "an MPICH to use instead of Debian's"),
        ("--intel", "an Intel MPI, or only its runtime"),
        ("--mpich-abi", "an MPICH with libmpi.so.12, only to build for Intel's runtime"),
    ):
        parser.add_argument(flag, type=existing_folder, metavar="PREFIX", help=text)
    parser.set_defaults(tutti=BENCH.parent / "build")


def find_libraries(options: argparse.Namespace) -> list[Library]:
    found = [
        find_peer(options.openmpi, "Open MPI", "openmpi", tune_open_mpi),
        find_peer(options.mpich, "MPICH", "mpich", tune_mpich),
    ]
    if options.intel:
        found.append(find_intel_mpi(options.intel, options.mpich_abi or options.mpich))
    programs = options.tutti / "bin"
    if not (programs / "mpicc").exists():
        raise RunError(f"there is no {programs}/mpicc; run scripts/build, or give --tutti")
    found.append(Library(TUTTI, str(programs / "mpicc"), str(programs / "mpiexec"), tune_tutti))
    return [library for library in found if library]


def execute(command: list[str], environment: dict[str, str], seconds: int) -> str:
    """Returns the output. `timeout` asks a launcher to end its job before it kills it."""
    done = subprocess.run(
        ["timeout", "--kill-after=5", str(seconds), *command],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise RunError(f"{' '.join(command)} gave status {done.returncode}\n{done.stderr.strip()}")
    return done.stdout


def build(library: Library, folder: Path) -> Path:
    program = folder / library.name.replace(" ", "-")
    sources = [str(BENCH / f"{name}.c") for name in SOURCES]
    execute(
        [library.compiler, "-O3", "-pthread", *sources, "-o", str(program), *library.link_flags],
        {},
        300,
    )
    return program


def run_job(library: Library, command: list[str], layout: Layout, seconds: int) -> str | None:
    """Returns the output, or None if the library has no fair way to run on that layout."""
    tuning = library.tune(layout)
    if tuning is None:
        return None
    launch = [library.launcher, *tuning.flags, "-n", str(layout.ranks), *command]
    return execute(launch, tuning.environment | library.environment, seconds)
