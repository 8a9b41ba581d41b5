"""Fixtures for all tests."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote

import pytest
from click.testing import CliRunner
from hypothesis import settings

import synth
from synth.cli.main import main

settings.register_profile("synth", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("synth")

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",  # Pages must work with no network.
    "--virtual-time-budget=10000",
    "--dump-dom",
]

# Appended to a copy of the page. It replaces the page with the expression's value, for --dump-dom to print.
PROBE = """<script>
const probeErrors = [];
addEventListener("error", (event) => event.message && probeErrors.push(event.message));
window.alert = (message) => probeErrors.push("alert: " + message);
addEventListener("load", async () => {
  let value = null;
  // Virtual time leaps ahead while the page waits, and could run out before the browser has gone Back.
  const brake = setInterval(() => { for (let i = 0; i < 1e6; i++) Math.random(); }, 5);
  try { value = await (0, eval)(EXPRESSION); } catch (error) { probeErrors.push(String(error)); }
  clearInterval(brake);
  const result = encodeURIComponent(JSON.stringify({value: value ?? null, errors: probeErrors}));
  document.body.textContent = "PROBE" + ":" + result + ":";
});
</script>"""


@pytest.fixture
def run():
    """``run("texture", path, "-o", out)`` runs a command in this process. A traceback fails the test."""
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def gravel():
    """A 96x96 grey texture. It is read-only, so code that modifies its input fails."""
    pixels = synth.example("gravel")[:96, :96].copy()
    pixels.flags.writeable = False
    return pixels


@pytest.fixture
def cluster(tmp_path):
    """Start ``dask scheduler`` and two ``dask worker`` processes on loopback; yield address and processes."""
    distributed = pytest.importorskip("distributed")
    contact, started = tmp_path / "scheduler.json", []
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    # Dask would otherwise try for 30 s to fetch a result from a worker that a test has killed.
    environment = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "4s"}

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *shared, "--scheduler-file", contact]
        started.append(subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL))
        return started[-1]

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
        deadline = time.monotonic() + 120
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        address = json.loads(contact.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, started
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.fixture
def browser(tmp_path_factory):
    """``browser(page, expression)`` opens a file in headless Chromium and returns a JavaScript value.

    The expression runs once the page has loaded, and may give a promise. A script error or an alert fails
    the test.
    """
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not installed")
    # Chromium refuses to start its sandbox as root.
    flags = CHROMIUM_FLAGS + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def evaluate(page, expression):
        folder = tmp_path_factory.mktemp("browser")
        probe = PROBE.replace("EXPRESSION", json.dumps(expression).replace("<", "\\u003c"))
        html = Path(page).read_text("utf-8")
        assert "<head>" in html
        # The copy lies beside the page, so that relative links and fragments work as they do there.
        copy = Path(page).resolve().with_name(".probe.html")
        copy.write_text(html.replace("<head>", f"<head><meta charset='utf-8'>{probe}", 1), "utf-8")
        command = [chromium, *flags, f"--user-data-dir={folder}", copy.as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        copy.unlink()
        found = re.search(r"PROBE:([^:]*):", done.stdout)
        assert found, done.stderr
        result = json.loads(unquote(found[1]))
        assert not result["errors"]
        return result["value"]

    return evaluate
