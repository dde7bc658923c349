"""The binding generator: reading entries, expanding them, and what it writes."""

import tempfile
import tomllib
import unittest
from pathlib import Path

from bindings.entry_points import definition
from bindings.header import constants
from bindings.model import Function, TableError
from bindings.prototypes import prototype
from bindings.table import expand, read_functions, read_kinds

API = Path(__file__).resolve().parents[2] / "api"
KINDS = read_kinds(API / "kinds.toml")
RECEIVE = "MPI_Get_it(buf: out data(count, datatype), count, datatype, comm, status: out status)"


def functions(entry: str) -> dict[str, Function]:
    return {function.name: function for function in expand(entry, KINDS)}


def prototypes(entry: str) -> list[str]:
    return [" ".join(prototype(function).split()) for function in expand(entry, KINDS)]


def body(entry: str, name: str) -> str:
    return definition(functions(entry)[name])


class Expansion(unittest.TestCase):
    def test_a_function_without_counts_has_no_twin(self) -> None:
        self.assertEqual(
            prototypes("MPI_Ask(comm, flag: out logical)"),
            ["int MPI_Ask(MPI_Comm comm, int* flag)"],
        )

    def test_the_twin_widens_each_kind_in_its_own_way(self) -> None:
        self.assertEqual(
            prototypes("MPI_F(n: count[], at: displacement[], step: bytes, more: added_count)"),
            [
                "int MPI_F(const int n[], const int at[], MPI_Aint step)",
                "int MPI_F_c(const MPI_Count n[], const MPI_Aint at[], MPI_Count step, "
                "MPI_Count more)",
            ],
        )

    def test_other_forms_trade_the_status_for_a_request(self) -> None:
        shared = "void* buf, int count, MPI_Datatype datatype, MPI_Comm comm"
        self.assertEqual(
            prototypes(f"{RECEIVE} nonblocking persistent")[::2],
            [
                f"int MPI_Get_it({shared}, MPI_Status* status)",
                f"int MPI_Iget_it({shared}, MPI_Request* request)",
                f"int MPI_Get_it_init({shared}, MPI_Request* request)",
            ],
        )

    def test_a_persistent_collective_takes_hints(self) -> None:
        self.assertEqual(
            prototypes("MPI_Meet(comm) collective")[-1],
            "int MPI_Meet_init(MPI_Comm comm, MPI_Info info, MPI_Request* request)",
        )

    def test_an_irregular_name(self) -> None:
        self.assertEqual(
            prototypes("MPI_A_b() nonblocking=MPI_A_ib"),
            ["int MPI_A_b(void)", "int MPI_A_ib(MPI_Request* request)"],
        )


class Mistakes(unittest.TestCase):
    def test_each_is_named_with_its_file_and_line(self) -> None:
        for entry, complaint in [
            ("MPI_F(colour)", "no kind 'colour'"),
            ("MPI_F(comm) quickly", "no option 'quickly'"),
            ("MPI_F(a: int[n])", "no parameter 'n'"),
            ("MPI_F(a: data(count, datatype), count)", "no parameter 'datatype'"),
            ("MPI_F(a: sideways int)", "cannot read the parameter"),
            ("MPI_F", "an entry is"),
        ]:
            with self.subTest(entry), tempfile.TemporaryDirectory() as folder:
                table = Path(folder) / "bad.api"
                table.write_text(f"# Title\nMPI_Good(comm,\n    tag)\n{entry}\n")
                with self.assertRaisesRegex(TableError, f"bad.api:4: .*{complaint}"):
                    read_functions(table, KINDS)


class EntryPoints(unittest.TestCase):
    def test_the_communicator_is_converted_first(self) -> None:
        text = body(RECEIVE, "MPI_Get_it")
        self.assertLess(text.index("read_comm("), text.index("read_data("))

    def test_all_forms_share_one_front_function(self) -> None:
        entry = f"{RECEIVE} nonblocking"
        self.assertIn(
            "front::get_it(call, front::Form::blocking, buf_read, comm_read, status_read);",
            body(entry, "MPI_Get_it_c"),
        )
        self.assertIn(
            "front::get_it(call, front::Form::nonblocking, buf_read, comm_read, {});",
            body(entry, "MPI_Iget_it"),
        )

    def test_an_argument_that_may_be_insignificant_is_not_checked(self) -> None:
        text = body("MPI_F(op: op?)", "MPI_F")
        self.assertIn("defer_op(", text)
        self.assertNotIn("read_op(", text)

    def test_outputs_are_checked_before_the_call_and_stored_after_it(self) -> None:
        text = body("MPI_F(a: out int, b: out group)", "MPI_F")
        steps = ["require_address(Named{b", "front::f(call)", "write_group(b, b_result)"]
        self.assertEqual(sorted(steps, key=text.index), steps)

    def test_a_new_handle_is_null_after_a_failure_and_a_freed_one_is_not(self) -> None:
        handler = body("MPI_F(a: freed comm, b: out comm)", "MPI_F").partition("catch")[2]
        self.assertIn("write_comm(b, nullptr)", handler)
        self.assertNotIn("write_comm(a", handler)

    def test_only_anytime_functions_run_outside_mpi(self) -> None:
        self.assertIn("call.enter();", body("MPI_F()", "MPI_F"))
        self.assertIn("call.enter_anytime();", body("MPI_F() anytime", "MPI_F"))


class Constants(unittest.TestCase):
    def test_integers_stay_plain_and_handles_are_cast(self) -> None:
        self.assertEqual(
            [*constants({"MPI_A": 3, "MPI_B": -2}), *constants({"type": "MPI_Op", "MPI_C": 33})],
            ["#define MPI_A 3", "#define MPI_B (-2)", "#define MPI_C ((MPI_Op)0x21)"],
        )

    def test_no_two_handles_of_the_standard_abi_are_equal(self) -> None:
        groups = tomllib.loads((API / "abi/standard.toml").read_text())["constants"].values()
        handles = [v for g in groups if "type" in g for name, v in g.items() if name != "type"]
        self.assertGreater(len(handles), 100)
        self.assertEqual(len(handles), len(set(handles)))


if __name__ == "__main__":
    unittest.main()
