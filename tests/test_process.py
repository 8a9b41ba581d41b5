"""The command as a process: its compiled cache, its limits, Ctrl-C, and names that are not text."""

import os
import runpy
import subprocess
import sys

import joblib
import numba
import pytest

import synth
from synth import jit
from synth.parallel import thread_count

KERNEL = """
from synth.jit import kernel

@kernel
def twice(x):
    return 2 * x
"""


def command(*arguments, before="", **environment):
    program = f"import os, signal, sys\n{before}\nfrom synth.__main__ import run\nrun()"
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, env=os.environ | environment
    )


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Loads a kernel afresh, runs it, and tells whether it had to be compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    source = tmp_path / "package/kernels.py"
    source.parent.mkdir()
    source.write_text(KERNEL)

    def load():
        twice = runpy.run_path(str(source), run_name=__name__)["twice"]
        assert twice(21) == 42
        return bool(twice.stats.cache_misses)

    return load


def test_kernels_are_kept_outside_their_package(compiles, tmp_path):
    assert [compiles(), compiles()] == [True, False]
    assert os.listdir(tmp_path / "package") == ["kernels.py"]


@pytest.mark.parametrize("damage", [lambda code: b"", lambda code: code[:900] + b"\xcc" * 99 + code[999:]])
def test_a_damaged_cache_costs_one_compilation(compiles, damage):
    compiles()
    (file,) = jit.cache_folder().iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_kernels_run_where_no_cache_can_be_made(compiles, tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    assert [compiles(), compiles()] == [True, True]


def test_numba_disable_jit_is_named(tmp_path):
    done = command("texture", "example:wood", "-o", tmp_path / "out.png", NUMBA_DISABLE_JIT="1")
    assert (done.returncode, done.stderr[:24]) == (1, b"Error: NUMBA_DISABLE_JIT")


@pytest.mark.parametrize("module", ["click", "lazy_loader", "numpy._core._exceptions", "numba"])
def test_ctrl_c_during_an_import_prints_one_line(module, tmp_path):
    hook = f"lambda event, args: event == 'import' and args[0] == {module!r} and signal.raise_signal(2)"
    before = f"signal.signal(2, signal.default_int_handler); sys.addaudithook({hook})"
    done = command("texture", "example:wood", "-o", tmp_path / "out.png", before=before)
    assert (done.returncode, done.stderr.strip()) == (130, b"Interrupted.")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_a_tight_memory_limit_is_named(tmp_path):
    before = "import resource; resource.setrlimit(resource.RLIMIT_AS, (500000 << 10,) * 2)"
    done = command("texture", "example:wood", "-o", tmp_path / "out.png", before=before)
    assert done.returncode == 1 and b"`ulimit -v` is 500000" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names of any bytes")
def test_a_name_that_is_not_utf_8_is_printed_as_it_is(tmp_path):
    output = os.fsencode(tmp_path) + b"/b\xe9ton.png"
    options = ["--size", "16", "--quality", "draft"]
    done = command("texture", "example:wood", "-o", output, *options, PYTHONIOENCODING="utf-8:strict")
    assert done.stdout.startswith(output) and os.path.exists(output)


def test_threads_keep_to_a_quota_and_to_a_workers_share(monkeypatch):
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(thread_count)()]) == [1]
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)  # It reads the container's quota.
    assert thread_count() == 3


def test_importing_every_name_leaves_the_built_ins_alone():
    assert "texture" in synth.__all__ and "object" in dir(synth)
    assert not set(synth.__all__) & set(__builtins__)
