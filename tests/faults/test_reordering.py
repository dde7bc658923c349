"""Topologies keep their ranks unless the user asks, and then a fault's report says so."""

from playing import Case, FaultTest, at, lines_of

TOPOLOGIES = ("grid", "graph", "adjacent", "distributed")
ADVICE = [
    "A topology has reordered the ranks. If the program goes on with their old numbers,",
    "run it with --reorder off (TUTTI_REORDER=off).",
]
WARNING = (
    f"tutti: check: warning: MPI_Cart_create at {at('make_ring', 'Cart_create')} has reordered the "
    "ranks; if the program goes on with their old numbers, run it with --reorder off"
)


# A ring of four ranks has a better order on either of these.
def on_a_mesh(ranks: int) -> tuple:
    return ("sim", "-n", ranks, "--platform", "mesh:2x2", "--compute", "off")


def on_hosts_in_turn(ranks: int) -> tuple:
    hosts = ("--host", "a,b", "--map-by", "node", "-launcher", "fork", "--interface", "lo")
    return ("run", "-n", ranks, *hosts)


PLACES = (on_a_mesh, on_hosts_in_turn)


class Reordering(FaultTest):
    def assert_prints(self, cases: list[Case]) -> None:
        def verify(done, expected) -> None:
            self.assertEqual((done.stdout, done.stderr, done.returncode), (expected + "\n", "", 0))

        self.play(cases, verify, PLACES)

    def test_old_ranks_stay_right_by_default(self) -> None:
        cases = [Case(f"ring_of_old_ranks topology={name}", ranks=4) for name in TOPOLOGIES]
        self.assert_silent([*cases, Case("root_by_old_rank", None, 4, ("--check",))], PLACES)

    def test_either_flag_reorders_and_a_map_call_needs_none(self) -> None:
        results = {
            (): "kept moved",
            ("--reorder",): "moved moved",
            ("--machine", "flat:2"): "moved moved",
            ("--reorder", "off", "--machine", "flat:2"): "kept moved",
        }
        self.assert_prints(
            [Case("ring_of_new_ranks", result, 4, flags) for flags, result in results.items()]
            + [Case("ring_of_new_ranks topology=graph", "kept moved", 4)]
        )

    def test_a_deadlock_names_it_after_the_communicator_is_gone(self) -> None:
        def verify(done, _) -> None:
            lines = lines_of(done.stderr)
            self.assertRegex(lines[0], "^tutti: deadlock")
            self.assertEqual((lines[-2:], done.returncode), (ADVICE, 1))

        scenes = (f"ring_of_old_ranks topology={name}" for name in TOPOLOGIES)
        self.play([Case(scene, None, 4, ("--reorder",)) for scene in scenes], verify, PLACES)

    def test_a_deadlock_with_no_topology_does_not(self) -> None:
        def verify(done, _) -> None:
            self.assertRegex(done.stderr, "^tutti: deadlock")
            self.assertNotIn("reorder", done.stderr)

        self.play([Case("ring_of_sends send=Ssend", None, 4, ("--reorder",))], verify, PLACES)

    def test_check_warns_once(self) -> None:
        case = Case("ring_of_new_ranks", [WARNING], 4, ("--check", "--reorder"))
        self.play([case], lambda done, lines: self.assert_report(done, lines, status=0), PLACES)

    def test_a_fault_that_check_finds_names_it(self) -> None:
        def verify(done, _) -> None:
            lines = [line for line in lines_of(done.stderr) if line != WARNING]
            self.assertRegex(lines[0], "check: .*root")
            self.assertEqual((lines[-2:], done.returncode), (ADVICE, 1))

        self.play([Case("root_by_old_rank", None, 4, ("--check", "--reorder"))], verify, PLACES)
