"""Reordering, mostly on platforms of several zones, by the simulated time of a halo exchange."""

import json
import re

from launching import BIN
from simulating import SimulationTest

HALO = BIN.parent / "examples/halo"


def cluster(name, hosts, cores, topology=""):
    return f"""<cluster id="{name}" prefix="{name}-" radical="0-{hosts - 1}" speed="1Gf"
        core="{cores}" bw="100Gbps" lat="1us" loopback_bw="100GBps" loopback_lat="0" {topology}/>"""


class PlacementTest(SimulationTest):
    def halo(self, ranks, *parts):
        """The milliseconds in order, and reordered."""
        platform = self.folder / "site.xml"
        zone = f'<zone id="site" routing="Full">{"".join(parts)}</zone>'
        platform.write_text(f'<platform version="4.1">{zone}</platform>')
        flags = ("--platform", platform, "--compute", "off", "--reorder")
        line = self.output_of("-n", ranks, *flags, HALO)
        return [float(time) for time in re.findall(r"([\d.]+) ms", line)]

    def test_the_estimate_of_the_gain_changes_no_time(self) -> None:
        flags = ("--platform", "torus:2x2x2", "--per-node", 8, "--compute", "off", "--seed", 5)
        line = self.output_of(*flags, HALO)
        self.assertEqual(self.output_of(*flags, "--summary", "s.json", HALO), line)
        # Ten steps of 32 KiB faces on one of the two grids. In tiles, half of the faces go one hop.
        gain = json.loads((self.folder / "s.json").read_text())["reordering"]
        self.assertEqual(gain["reordered"], 10 * 64 * 3 * 32768)

    def test_a_torus_is_placed_alike_beside_any_number_of_idle_clusters(self):
        torus = cluster("torus", 27, 8, 'topology="TORUS" topo_parameters="3,3,3"')
        idle = [cluster(f"idle{hosts}", hosts, 1) for hosts in range(2, 30)]
        in_order, reordered = self.halo(216, torus)
        self.assertLess(reordered, in_order / 2)
        self.assertEqual(self.halo(216, torus, *idle), [in_order, reordered])

    def test_no_more_edges_cross_a_slow_link_for_the_sake_of_larger_nodes(self):
        fibre = """<link id="fibre" bandwidth="1Gbps" latency="50us"/>
            <zoneRoute src="a" dst="b" gw_src="a-0" gw_dst="b-0">
              <link_ctn id="fibre"/>
            </zoneRoute>"""
        in_order, reordered = self.halo(216, cluster("a", 27, 4), cluster("b", 4, 27), fibre)
        self.assertLess(reordered, in_order * 1.02)
