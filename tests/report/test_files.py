"""The flags, and the files that they name."""

import json

from launching import PROBE
from reporting import HOSTS, ONE_HOST, SIMULATED, TUTTI, Page, ReportTest


class Files(ReportTest):
    def test_a_bad_path_is_refused_before_the_job_starts(self):
        (self.folder / "folder").mkdir()
        for self.way in (ONE_HOST, HOSTS, SIMULATED):
            for flags, reason in (
                (("--report", "absent/a.html"), "--report: cannot write absent/a.html: No such"),
                (("--trace", "folder"), "--trace: cannot write folder: Is a directory"),
                (("--report", "a", "--trace", "folder/../a"), "both name a"),
                (("--report", "--trace", "--timeout", 9), "--report must be followed by the name"),
                (("--trace", "a", "--trace-events", 0), '--trace-events is "0", but must be'),
                (("--trace-events", 9), "--trace-events has no effect without"),
            ):
                with self.subTest(way=self.way, flags=flags):
                    done = self.call(*self.command("touch", "started", flags=flags))
                    self.assert_fails(done, 2, reason)
                    self.assertEqual(self.files(), ["folder"])

    def test_a_file_stays_as_it_is_until_the_job_has_ended(self):
        page = self.folder / "page.html"
        page.write_text("old")
        page.chmod(0o600)
        self.assertEqual(self.call(*self.command("./absent")).returncode, 127)
        done = self.call(*self.command("sh", "-c", 'cat page.html && "$0" ring', PROBE))
        self.assertEqual(done.stdout.replace("\n", ""), "old" * 4)
        self.assertEqual((len(Page(page).matrix), page.stat().st_mode & 0o777), (4, 0o600))

    def test_a_link_is_followed(self):
        (self.folder / "page.html").symlink_to("real.html")
        self.record("ring")
        self.assertTrue((self.folder / "page.html").is_symlink())
        self.assertTrue((self.folder / "real.html").is_file())

    def test_a_trace_can_go_down_a_pipe(self):
        done = self.scene("ring", flags=("--trace", "/dev/stdout"))
        self.assertEqual(json.loads(done.stdout)["otherData"]["recorded_ranks"], 4)

    def test_a_file_that_fails_at_the_end_fails_the_job_but_not_the_other_file(self):
        for self.way in (ONE_HOST, HOSTS, SIMULATED):
            with self.subTest(way=self.way):
                done = self.scene("ring", flags=("--report", "/dev/full", "--trace", "trace.json"))
                self.assert_fails(done, 1, "cannot write /dev/full: No space left")
                (self.folder / "trace.json").unlink()

    def test_a_program_without_mpi_gets_a_warning(self):
        self.assert_fails(self.call(*self.command("true")), 0, "nothing was recorded")

    def test_a_job_that_a_rank_starts_stays_out_of_the_record(self):
        inner = '[ "$TUTTI_RANK" != 0 ] || "$1" run -n 4 "$0" incast; "$0" ring'
        done = self.call(*self.command("sh", "-c", inner, PROBE, TUTTI))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertNotIn("MPI_Recv", self.results()[0].functions)
