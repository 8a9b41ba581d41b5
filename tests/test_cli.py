"""The command table, shared options and how failures are reported."""

import errno
import io
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

import synth
from synth.cli import common
from synth.cli.main import SUMMARIES, main


def test_help_lists_every_command_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "synth", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(f"\n  {name} " in done.stdout for name in SUMMARIES)
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("name", SUMMARIES)
def test_every_command_has_help(run, name):
    result = run(name, "--help")
    assert (result.exit_code, result.stdout.split()[:3]) == (0, ["Usage:", "synth", name])


def test_every_public_name_imports_and_is_documented():
    assert [name for name in dir(synth) if not getattr(synth, name).__doc__] == []


def test_version(run):
    assert run("--version").stdout == f"synth {synth.__version__}\n"


def test_a_misspelt_command_gets_a_suggestion(run):
    result = run("textur")
    assert result.exit_code == 2
    assert "Did you mean 'texture'?" in result.stderr


@pytest.mark.parametrize(
    ("words", "expected"), [("synth fil", "filters"), ("synth filters --kind k", "kmeans")]
)
def test_completion(run, words, expected):
    assert "_SYNTH_COMPLETE" in run("completion", "zsh").stdout
    asked = {"_SYNTH_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert CliRunner().invoke(main, env=asked).stdout == f"plain,{expected}\n"


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (synth.InputError("a.png is empty"), 1, "Error: a.png is empty"),
        (OSError(errno.ENOSPC, "No space left", "a.png"), 1, "Error: a.png: No space left"),
        (MemoryError(), 1, "Error: out of memory"),
        (KeyboardInterrupt(), 130, "Interrupted."),
    ],
)
def test_failures_become_one_line(run, monkeypatch, tmp_path, failure, status, message):
    def fail(*args, **kwargs):
        raise failure

    monkeypatch.setattr("synth.filters.learn_filters", fail)
    result = run("filters", "--kind", "classic", "-o", tmp_path / "bank.npz")
    assert (result.exit_code, result.stderr.count("\n")) == (status, 1)
    assert result.stderr.startswith(message)


def test_sizes_are_width_by_height():
    assert [common.SIZE(text) for text in ("512", "640x480", "640 X 480")] == [
        (512, 512),
        (480, 640),
        (480, 640),
    ]
    for text in "big", "0", "-5", "5x", "1.5", "100000":
        with pytest.raises(click.BadParameter):
            common.SIZE(text)


@pytest.mark.parametrize(
    ("terminal", "quiet", "shown"), [(True, False, True), (True, True, False), (False, False, False)]
)
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal, quiet, shown):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with common.progress_bar("[Working]", quiet) as update:
        update(1, 2)
    assert (
        ("[Working]" in screen.getvalue() and "50%" in screen.getvalue()) if shown else not screen.getvalue()
    )
