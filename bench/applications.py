#!/usr/bin/env python3
"""Runs packaged programs on their own Open MPI and on Tutti, in turn, and prints a Markdown table.

It needs Debian's lammps, lammps-examples, nwchem-openmpi, python3-petsc4py-real and
python3-mpi4py-fft. Both libraries run the same binary. A time is the program's own for its main
loop, without start-up, and the ratio is the median over the rounds of Open MPI's time over
Tutti's. It fails if a run's result differs from the first's.
"""

import argparse
import math
import re
import statistics
import sys
import tempfile
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass, field, replace
from pathlib import Path

from libraries import BENCH, TUTTI, Layout, Library, RunError, run_job, tune_open_mpi, tune_tutti
from samples import markdown

INPUTS = BENCH / "inputs"
COUETTE = Path("/usr/share/lammps/examples/flow/in.flow.couette")
PYTHON = "/usr/bin/python3"
PEER = "Open MPI"
LIMIT = 120
TOLERANCE = 1e-9
LONG_EAGER = {
    "btl_vader_eager_limit": str(128 << 10),
    "btl_vader_rndv_eager_limit": str(128 << 10),
    "btl_vader_max_send_size": str(128 << 10),
    "btl_vader_segment_size": str(128 << 20),
}

# Seconds in each round, by program and library.
Times = dict[str, dict[str, list[float]]]


@dataclass
class Application:
    """The last match of each pattern in the output gives the time, and the result to compare."""

    name: str
    title: str
    command: list[str]
    seconds: str = r"^seconds (\S+)"
    result: str = r"^checksum (\S+)"
    environment: dict[str, str] = field(default_factory=dict)
    # What made Open MPI faster still than the settings in libraries.py.
    peer_settings: dict[str, str] = field(default_factory=dict)


def applications(couette: Path = COUETTE) -> list[Application]:
    # Debian keeps petsc4py off Python's path.
    petsc = max(Path("/usr/lib/petscdir").glob("*/*-real/lib/python3/dist-packages"), default="")
    return [
        Application(
            "lammps",
            "LAMMPS, `flow.couette`",
            ["lmp", "-log", "none", "-var", "example", str(couette), "-in", f"{INPUTS}/longer.lmp"],
            seconds=r"^Loop time of (\S+)",
            result=r"^energy (\S+)",
        ),
        Application(
            "nwchem",
            "NWChem, CCSD of water",
            ["nwchem.openmpi", f"{INPUTS}/water.nw"],
            result=r"CCSD total energy / hartree\s*=\s*(\S+)",
            environment={"NWCHEM_BASIS_LIBRARY": "/usr/share/nwchem/libraries/"},
            peer_settings={"osc": "sm"},
        ),
        Application(
            "petsc",
            "PETSc, conjugate gradients",
            [PYTHON, f"{INPUTS}/poisson.py"],
            environment={"PYTHONPATH": str(petsc)},
        ),
        Application(
            "fft",
            "mpi4py-fft, a cube of 32³",
            [PYTHON, f"{INPUTS}/fft.py"],
            peer_settings=LONG_EAGER,
        ),
    ]


def last_number(pattern: str, output: str) -> float:
    if not (found := re.findall(pattern, output, re.MULTILINE)):
        raise RunError(f"nothing matches {pattern} in this output:\n{output[-2000:]}")
    return float(found[-1])


def run(application: Application, library: Library, ranks: int) -> tuple[float, float]:
    """Returns the seconds and the result."""
    environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **application.environment}
    if library.name == PEER:
        environment |= {
            f"OMPI_MCA_{name}": value for name, value in application.peer_settings.items()
        }
    library = replace(library, environment=environment)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        output = run_job(library, application.command, Layout(ranks), LIMIT) or ""
    return last_number(application.seconds, output), last_number(application.result, output)


def time_applications(chosen: Sequence[Application], tutti: Path, ranks: int, rounds: int) -> Times:
    libraries = [
        Library(PEER, "", "mpiexec.openmpi", tune_open_mpi),
        Library(TUTTI, "", str(tutti / "bin/mpiexec"), tune_tutti),
    ]
    times: Times = {}
    expected: dict[str, float] = {}
    for application in [*chosen] * rounds:
        for library in libraries:
            seconds, result = run(application, library, ranks)
            first = expected.setdefault(application.name, result)
            if not math.isclose(result, first, rel_tol=TOLERANCE):
                raise RunError(f"{application.name} gave {result} on {library.name}, not {first}")
            times.setdefault(application.title, {}).setdefault(library.name, []).append(seconds)
    return times


def application_table(times: Times) -> str:
    rows = []
    for title, by_library in times.items():
        ratios = [peer / own for peer, own in zip(by_library[PEER], by_library[TUTTI], strict=True)]
        medians = [
            statistics.median(each) for each in (by_library[PEER], by_library[TUTTI], ratios)
        ]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        rows.append([title, *[f"{median:.2f}" for median in medians], spread])
    return markdown(["Program", f"{PEER}, s", f"{TUTTI}, s", "Ratio", "Over the rounds"], "l", rows)


def main() -> int:
    names = [application.name for application in applications()]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"of {', '.join(names)} (default: all)")
    add("--tutti", type=Path, default=BENCH.parent / "build", help="Tutti's build folder")
    add("--couette", type=Path, default=COUETTE, help="LAMMPS's example in.flow.couette")
    add("-n", "--ranks", type=int, default=2)
    add("--rounds", type=int, default=5)
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"there is no program {unknown.pop()}")
    chosen = [
        application
        for application in applications(options.couette.resolve())
        if application.name in (options.names or names)
    ]
    try:
        times = time_applications(chosen, options.tutti.resolve(), options.ranks, options.rounds)
    except RunError as error:
        print(f"applications.py: {error}", file=sys.stderr)
        return 1
    print(application_table(times))
    return 0


if __name__ == "__main__":
    sys.exit(main())
