"""Times libfabric's own fi_pingpong between the first two hosts."""

import shlex
import time
from concurrent.futures import ThreadPoolExecutor

from libraries import Network, RunError, execute

BARE = "fi_pingpong"
FEWEST_ROUND_TRIPS = 4
MOST_ROUND_TRIPS = 100_000
BYTES_EACH_WAY = 1 << 30


def time_bare_fabric(network: Network, size: int, seconds: int) -> float:
    """Half a round trip, in µs. Its own mean includes connecting, which a short run takes out."""
    added = max(1, min(MOST_ROUND_TRIPS, BYTES_EACH_WAY // max(size, 1)))
    short = total_time(network, size, FEWEST_ROUND_TRIPS, seconds)
    long = total_time(network, size, FEWEST_ROUND_TRIPS + added, seconds)
    return (long - short) / (2 * added)


def total_time(network: Network, size: int, round_trips: int, seconds: int) -> float:
    # The limit is on the far side too, since ending ssh does not end its command.
    command = ["timeout", str(seconds), BARE, "-e", "rdm", "-p", network.provider]
    command += ["-d", network.interface, "-S", str(size), "-I", str(round_trips)]

    def run_on(host: str, *arguments: str) -> str:
        return execute(["ssh", host, shlex.join([*command, *arguments])], {}, seconds + 5)

    with ThreadPoolExecutor() as threads:
        server = threads.submit(run_on, network.hosts[0])
        # The client fails at once until the server listens.
        while not server.done():
            try:
                run_on(network.hosts[1], network.hosts[0])
                break
            except RunError:
                time.sleep(0.2)
        heading, figures = (line.split() for line in server.result().splitlines()[-2:])
    return 2 * round_trips * float(figures[heading.index("usec/xfer")])
