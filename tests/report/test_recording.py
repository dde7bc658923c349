"""What is recorded of programs that end well, on one host, on several and in the simulator."""

import json
import os
from collections import Counter

from launching import PROBE
from reporting import BOTH, HOSTS, SIMULATED, TUTTI, Page, ReportTest, rows, site_of

RING = [(rank, (rank + 1) % 4) for rank in range(4)]


class OneHost(ReportTest):
    def test_ring(self):
        page, trace = self.record("ring", 20)
        self.assertEqual(page.matrix, dict.fromkeys(RING, (20, 20_000)))
        (send,) = (site for site in page.data["sites"] if site["call"] == "MPI_Send")
        self.assertEqual(
            (send["place"], send["ranks"], send["calls"], send["bytes"]),
            (site_of("ring send"), 4, 80, 80_000),
        )
        sizes = rows(page.data["sizes"], 2)
        self.assertEqual(
            {at: size for at, size in enumerate(sizes) if size[0]},
            {(1000).bit_length(): (80, 80_000), len(sizes) // 3 + (8).bit_length(): (4, 32)},
        )
        self.assertEqual(len(page.findings), 3)
        self.assertEqual((page.data["droppedEvents"], trace.job["dropped_events"]), (0, 0))
        steps = ["MPI_Irecv", "MPI_Send", "MPI_Wait"] * 20
        for rank in range(4):
            self.assertEqual(trace.names(rank)[-62:], [*steps, "MPI_Allreduce", "MPI_Finalize"])
        ends = Counter(
            (start["pid"], end["pid"], *(trace.call_around(at)["name"] for at in (start, end)))
            for start, end in trace.flows()
        )
        self.assertEqual(ends, {(*pair, "MPI_Send", "MPI_Wait"): 20 for pair in RING})

    def test_every_form_of_message_has_its_arrow(self):
        page, trace = self.record("forms")
        sizes = [*range(1, 10), 3]
        self.assertEqual(page.matrix, dict.fromkeys(RING, (len(sizes), sum(sizes))))
        self.assertCountEqual(
            [(start["pid"], *start["args"].values()) for start, _ in trace.flows()],
            [(*pair, size, size) for pair in RING for size in sizes],
        )

    def test_one_sided_data_counts_in_the_way_that_it_goes(self):
        page, _ = self.record("one-sided")
        self.assertEqual(page.matrix, {(0, 1): (1, 100), (2, 0): (1, 30)})

    def test_threads_have_tracks_of_their_own(self):
        page, trace = self.record("threads", 10)
        self.assertEqual(page.functions["MPI_Sendrecv"]["calls"], 4 * 3 * 10)
        self.assertEqual(len(trace.threads), 4 * 4)
        self.assertEqual(len(trace.flows()), 4 * 3 * 10)

    def test_dropped_events_are_owned_up_to_and_totals_stay_whole(self):
        done = self.scene("ring", 200, flags=(*BOTH, "--trace-events", 400))
        page, trace = self.results()
        dropped = trace.job["dropped_events"]
        self.assertRegex(
            done.stderr, rf"\Atutti: warning: trace.json lacks {dropped:,} events.*\n\Z"
        )
        self.assertEqual(done.returncode, 0)
        self.assertEqual(sum(mark["args"]["count"] for mark in trace.events["i"]), dropped)
        self.assertEqual(page.data["droppedEvents"], dropped)
        self.assertLessEqual(sum(len(trace.events[phase]) for phase in "Xsf"), 400)
        self.assertEqual(page.matrix, dict.fromkeys(RING, (200, 200_000)))
        self.assertEqual(trace.names(0)[-1], "MPI_Finalize")
        self.assertGreaterEqual(len(trace.flows()), 4 * 2 * 8)

    def test_a_spawned_job_stays_out_of_the_record(self):
        page, _ = self.record("spawn")
        self.assertNotIn("MPI_Scan", page.functions)
        self.assertEqual(page.matrix, dict.fromkeys(RING, (5, 5000)))
        self.assertEqual(
            (page.data["messagesToOtherJobs"], page.data["bytesToOtherJobs"]), (4, 132)
        )

    def test_programs_that_a_rank_runs_in_turn_add_up(self):
        done = self.call(*self.command("sh", "-c", '"$0" ring 2 && "$0" ring 3', PROBE))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        page, trace = self.results()
        self.assertEqual(page.matrix, dict.fromkeys(RING, (5, 5000)))
        self.assertEqual(len(trace.flows()), 20)

    def test_a_pmpi_tool_sees_its_calls_and_the_sites_are_the_programs(self):
        preload = 'LD_PRELOAD="$LD_PRELOAD $TOOL" exec "$0" ring 6'
        done = self.call(
            *self.command("sh", "-c", preload, PROBE), env={"TOOL": os.environ["TOOL"]}
        )
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "6 sends\n" * 4, ""))
        page, _ = self.results()
        sends = [
            (row["place"], row["calls"]) for row in page.data["sites"] if "Send" in row["call"]
        ]
        self.assertEqual(sends, [(site_of("ring send"), 24)])


class Hosts(OneHost):
    way = HOSTS

    def test_ranks_are_labelled_with_their_hosts(self):
        page, trace = self.record("ring")
        labels = [
            event["args"]["labels"] for event in trace.events["M"] if "labels" in event["args"]
        ]
        self.assertEqual((labels, page.data["hosts"]), (["a", "b", "c", "c"], ["a", "b", "c"]))


class Simulated(OneHost):
    way = SIMULATED

    def test_the_largest_cost_is_waiting_for_the_late_rank(self):
        page, _ = self.record("late")
        self.assertRegex(
            page.findings[0],
            rf"^75% of the time MPI_Barrier at {site_of('late barrier')} .* rank 3 only .* late",
        )
        self.assertRegex(
            page.findings[1], "^25% of the time Computing .* uneven: rank 3 has 5.00 s"
        )

    def test_times_and_links_are_those_of_the_simulation_without_a_record(self):
        self.scene("incast", flags=("--summary", "plain.json"))
        plain = json.loads((self.folder / "plain.json").read_text())
        page, _ = self.record("incast")
        self.assertAlmostEqual(page.data["duration"], plain["simulated_seconds"] * 1e9, delta=1)
        self.assertEqual(
            [(link["name"], link["bytes"]) for link in page.data["links"]],
            [(link["name"], link["bytes"]) for link in plain["busiest_links"]],
        )
        self.assertIn(f"link {plain['busiest_links'][0]['name']} is at", page.findings[0])

    def test_exploring_leaves_the_record_of_one_run(self):
        done = self.call(
            *(TUTTI, "sim", "--platform", "flat:4", "--explore", 3, "--report", "page.html"),
            *(PROBE, "ring"),
        )
        self.assertEqual(done.returncode, 0)
        self.assertEqual(Page(self.folder / "page.html").matrix, dict.fromkeys(RING, (5, 5000)))
