"""What the simulator's tests share."""

from launching import BIN, PROBE, LauncherTest

TUTTI = BIN / "tutti"
RACE = BIN.parent / "examples/race"
# A message between two hosts takes 10 us, and a nanosecond for each byte and 16 more.
PLAIN = ("--platform", "flat:8", "--model", "cm02", "--bandwidth", "1GBps", "--latency", "5us")


def host_platform(host='speed="1Gf"', config=""):
    return f"""<platform version="4.1">
      {config}
      <zone id="z" routing="Full"><host id="a" {host}/><host id="b" {host}/></zone>
    </platform>"""


class SimulationTest(LauncherTest):
    def sim(self, *arguments, **options):
        return self.call(TUTTI, "sim", *arguments, **options)

    def output_of(self, *arguments, **options):
        done = self.sim(*arguments, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def scene(self, ranks, *scene, flags=PLAIN, **options):
        return self.sim("-n", ranks, "--compute", "off", *flags, PROBE, *scene, **options)

    def figures(self, *arguments, **options):
        """Of a scene that must succeed in silence."""
        done = self.scene(*arguments, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}

    def assert_close(self, figures, expected, delta=1e-7):
        self.assertEqual(figures.keys(), expected.keys())
        for name, value in expected.items():
            self.assertAlmostEqual(figures[name], value, delta=delta, msg=name)
