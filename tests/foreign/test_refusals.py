"""A process never runs alone when its environment shows that it is one of several."""

import os
import socket

from jobs import SCENES, JobTest, column

PMI = {"PMI_RANK": 0, "PMI_SIZE": 2}


class Refusals(JobTest):
    def assert_refused(self, variables, pattern, **options):
        done = self.call(SCENES, "facts", env=variables, **options)
        self.assert_fails(done, rf"\Atutti: MPI_Init: .*{pattern}.*Tutti's mpiexec.*\n\Z")
        self.assertEqual(done.stdout, "")

    def test_srun_without_a_protocol(self):
        self.assert_refused({"SLURM_STEP_NUM_TASKS": 4}, "srun --mpi=pmix")

    def test_other_launchers(self):
        for name, value in (
            ("FLUX_JOB_SIZE", 2),
            ("PALS_LOCAL_SIZE", 2),
            ("PALS_RANKID", 1),
            ("ALPS_APP_PE", 1),
            ("JSM_NAMESPACE_SIZE", 2),
            ("LSF_PM_TASKID", 2),
            ("MV2_COMM_WORLD_SIZE", 2),
            ("PMI_RANK", 0),
            ("PMIX_NAMESPACE", "job"),
        ):
            self.assert_refused({name: value}, rf"\({name}={value}\)")

    def test_lone_processes_run(self):
        slurm = {"SLURM_STEP_NUM_TASKS": 1}
        for variables in (
            {"SLURM_NTASKS": 8, "SLURM_PROCID": 0},
            {"LSB_DJOB_NUMPROC": 8},
            {"PALS_RANKID": 0, "PALS_LOCAL_SIZE": 1},
            {"ALPS_APP_PE": 0},
            {"FLUX_JOB_SIZE": 1},
            {"PMI_FD": 99, "PMI_RANK": 0, "PMI_SIZE": 1},
            slurm,
            slurm | {"PMIX_NAMESPACE": "slurm.pmix.1.0", "PMIX_RANK": 0},
        ):
            output = self.assert_succeeds(self.call(SCENES, "facts", env=variables))
            self.assertEqual((column(output, "size"), column(output, "pmix")), ([1], [0]))

    def test_slurm_step_of_one_does_not_excuse_an_inner_job(self):
        step = {"SLURM_STEP_NUM_TASKS": 1, "PMIX_NAMESPACE": "slurm.pmix.1.0", "PMIX_RANK": 0}
        self.assert_refused(step | PMI | {"PMI_FD": 99}, "PMI_FD=99")

    def test_descriptor_that_is_closed_or_no_number(self):
        for value in (99, -1, "six"):
            self.assert_refused(PMI | {"PMI_FD": value}, "not the launcher's socket")

    def test_nothing_is_written_to_another_file(self):
        file = self.enterContext((self.folder / "data").open("wb"))
        descriptor = file.fileno()
        self.assert_refused(PMI | {"PMI_FD": descriptor}, "not the launcher", pass_fds=[descriptor])
        self.assertEqual(os.fstat(descriptor).st_size, 0)

    def test_bad_variables(self):
        ours, theirs = map(self.enterContext, socket.socketpair())
        ours.close()
        for variables, pattern in (
            ({}, "hung up"),
            ({"PMI_RANK": 2}, "rank 2 of 2"),
            ({"PMI_SIZE": "2x"}, "PMI_SIZE holds no number"),
        ):
            descriptor = theirs.fileno()
            variables = PMI | {"PMI_FD": descriptor} | variables
            self.assert_refused(variables, pattern, pass_fds=[descriptor])

    def test_bad_port(self):
        deaf = self.enterContext(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        self.assert_refused({"PMI_PORT": address, "PMI_ID": 0}, f"{address}: Connection refused")
        self.assert_refused({"PMI_PORT": address}, "PMI_ID holds no number")
        self.assert_refused({"PMI_PORT": "nothing", "PMI_ID": 0}, "HOST:PORT")
