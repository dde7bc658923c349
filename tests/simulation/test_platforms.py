from launching import PROBE
from simulating import SimulationTest


def pair(link="", settings=()):
    """A message from b to a takes 10 us, and a nanosecond for each byte and 16 more."""
    props = "".join(f'<prop id="{name}" value="{value}"/>' for name, value in settings)
    return f"""<platform version="4.1">
      <config><prop id="network/model" value="CM02"/>{props}</config>
      <zone id="z" routing="Full"><host id="a" speed="1Gf"/><host id="b" speed="1Gf"/>
        <link id="l" bandwidth="1GBps" latency="10us" sharing_policy="SPLITDUPLEX" {link}/>
        <route src="a" dst="b"><link_ctn id="l" direction="UP"/></route>
      </zone>
    </platform>"""


class PlatformTest(SimulationTest):
    def incast(self, size, *flags):
        return self.figures(2, "incast", size, flags=flags)

    def refuses(self, words, *flags):
        done = self.sim("-n", 2, *flags, PROBE, "chatter")
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stderr, words)

    def test_absurd_flags_are_refused(self):
        for flag, value in (
            ("--latency", "1e300s"),
            ("--latency", "2h"),
            ("--bandwidth", "1e-300Bps"),
            ("--bandwidth", "1e300Bps"),
            ("--speed", "1e-300f"),
            ("--host-speed", "1e300f"),
            ("--file-bandwidth", "1e-9Bps"),
        ):
            self.refuses(f"{flag}: .* is out of range", "--platform", "flat:2", flag, value)

    def test_an_absurd_figure_is_refused_with_its_line(self):
        self.script("p.xml", pair().replace("10us", "1e300s"))
        self.refuses("p.xml:4: latency of <link>: .* out of range", "--platform", "p.xml")

    def test_a_run_past_the_longest_time_fails(self):
        self.script("p.xml", pair(settings=[("smpi/bw-factor", "1e-9")]).replace("1GBps", "1Bps"))
        done = self.scene(2, "incast", 1000, flags=("--platform", "p.xml"))
        self.assert_fails(done, 1, "simulated time would pass its limit")

    def test_overheads_are_charged(self):
        self.script(
            "p.xml",
            pair(
                settings=[
                    ("smpi/os", "0:3e-6:1e-9"),
                    ("smpi/ois", "0:3e-6:1e-9"),
                    ("smpi/or", "0:5us:0"),
                ]
            ),
        )
        expected = {"sent": 4e-6, "received": 4e-6 + 10e-6 + 1016e-9 + 5e-6, "wrong": 0}
        self.assert_close(self.incast(1000, "--platform", "p.xml"), expected)

    def test_the_detached_threshold_is_the_default_eager_limit(self):
        self.script("p.xml", pair(settings=[("smpi/send-is-detached-thresh", "1000")]))
        self.assertLess(self.incast(999, "--platform", "p.xml")["sent"], 1e-7)
        self.assertGreater(self.incast(1000, "--platform", "p.xml")["sent"], 10e-6)
        self.assertLess(
            self.incast(1000, "--platform", "p.xml", "--eager-limit", 1000)["sent"], 1e-7
        )

    def test_a_profile_lies_beside_its_platform(self):
        site = self.folder / "site"
        site.mkdir()
        (site / "p.xml").write_text(pair('bandwidth_file="slow.txt"'))
        self.refuses(
            "p.xml:4: bandwidth_file .* cannot read site/slow.txt", "--platform", "site/p.xml"
        )
        for encoding in ("utf-8-sig", "utf-16"):
            (site / "slow.txt").write_bytes("0 1e9\r\n0.00051 1e8\r\n".encode(encoding))
            received = self.incast(999984, "--platform", "site/p.xml")["received"]
            self.assertAlmostEqual(received, 510e-6 + 5e-3, delta=1e-7)

    def test_a_preset_gives_its_published_figures(self):
        hdr = ("--platform", "flat:2", "--network", "infiniband-hdr")
        self.assertAlmostEqual(self.incast(1, *hdr)["received"], 1.2e-6, delta=1e-8)
        self.assertAlmostEqual(24e6 / self.incast(24000000, *hdr)["received"], 24e9, delta=0.2e9)
        slower = self.incast(1000000, *hdr, "--bandwidth", "1GBps")["received"]
        self.assertAlmostEqual(slower, 1e-3, delta=1e-5)

    def test_a_preset_is_for_a_shorthand(self):
        self.refuses("no network .* use one of", "--platform", "flat:2", "--network", "wifi")
        self.script("p.xml", pair())
        self.refuses("for shorthands", "--platform", "p.xml", "--network", "slingshot-11")
