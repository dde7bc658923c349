"""Drives a headless Chromium through the DevTools protocol, over a pair of pipes."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile

PATH = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-dev-shm-usage", "--hide-scrollbars", "--host-resolver-rules=MAP * ~NOTFOUND"),
)
# Seconds after which the browser counts as hung.
HUNG = 120
CONTROL = 2
SHIFT = 8


class Browser:
    """With one tab. `trouble` has what its page threw or logged, and `requests` what it loaded."""

    def __init__(self, width=1280, height=2400):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        commands, self.to_browser = os.pipe()
        self.from_browser, answers = os.pipe()

        def place_pipes():
            moved = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (commands, answers)]
            for number, end in enumerate(moved, 3):
                os.dup2(end, number)

        # As root it starts only without its sandbox.
        as_root = ("--no-sandbox",) if os.geteuid() == 0 else ()
        self.process = subprocess.Popen(
            [PATH, *FLAGS, *as_root, f"--user-data-dir={self.profile.name}", "about:blank"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            close_fds=False,
            preexec_fn=place_pipes,
        )
        os.close(commands)
        os.close(answers)
        self.unread, self.count, self.session, self.events = b"", 0, {}, []
        tab = self.ask("Target.createTarget", url="about:blank")
        self.session = self.ask("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.ask(f"{domain}.enable")
        self.resize(width, height)

    def close(self):
        os.close(self.to_browser)  # On which it exits.
        os.close(self.from_browser)
        try:
            self.process.wait(HUNG)
        finally:
            self.process.kill()
            self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.from_browser], [], [], HUNG)
            block = os.read(self.from_browser, 1 << 20) if ready else b""
            if not block:
                raise AssertionError("the browser does not answer")
            self.unread += block
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def ask(self, method, **parameters):
        self.count += 1
        message = {"id": self.count, "method": method, "params": parameters, **self.session}
        os.write(self.to_browser, json.dumps(message).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.count:
            pass
        if "error" in answer:
            raise AssertionError(f"{method}: {answer['error']}")
        return answer["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    @property
    def trouble(self):
        return self.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    @property
    def requests(self):
        return [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]

    def resize(self, width, height, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale}
        self.ask("Emulation.setDeviceMetricsOverride", **size, mobile=False)

    def open(self, path):
        self.events.clear()
        self.ask("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        """Once what is due has been drawn."""
        frame = "new Promise(requestAnimationFrame)"
        expression = f"{frame}.then(() => {frame}).then(() => {expression})"
        answer = self.ask(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in answer:
            raise AssertionError(answer["result"].get("description"))
        return answer["result"].get("value")

    def texts(self, selector):
        """Of the elements that are shown."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter((e) => e.checkVisibility()).map((e) => e.innerText)")

    def point_in(self, selector, across=0.5, down=0.5):
        found = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{found}.scrollIntoView({{block: 'nearest'}})")
        box = self.evaluate(f"{found}.getBoundingClientRect().toJSON()")
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def mouse(self, kind, point, **details):
        self.ask("Input.dispatchMouseEvent", type=f"mouse{kind}", **point, **details)

    def drag(self, start, end, modifiers=0):
        held = {"button": "left", "modifiers": modifiers}
        self.mouse("Pressed", start, **held, clickCount=1)
        self.mouse("Moved", end, **held, buttons=1)
        self.mouse("Released", end, **held, clickCount=1)

    def click(self, selector):
        point = self.point_in(selector)
        self.drag(point, point)

    def press(self, key):
        self.ask("Input.dispatchKeyEvent", type="keyDown", key=key)

    def screenshot(self, path):
        self.evaluate("null")
        path.write_bytes(base64.b64decode(self.ask("Page.captureScreenshot")["data"]))
