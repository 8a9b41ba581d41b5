"""Outputs are written whole or not at all."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from synth import InputError, write_image
from synth.archive import save_archive
from synth.files import (
    atomic_write,
    check_output,
    check_output_folder,
    claim_outputs,
    made_from,
    write_bytes,
    write_text,
    written_by_synth,
)

resource = pytest.importorskip("resource")


@contextmanager
def room_for(size):
    """Make the kernel refuse to grow any file past `size` bytes, as a full disk would."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "suffix", [".png", ".tif", ".exr", ".npy", ".jpg", ".webp", ".gif", ".bmp", ".tga", ".pgm", ".npz"]
)
@pytest.mark.parametrize("missing", [1, 100, 3000])
def test_a_full_disk_leaves_the_older_file_alone(tmp_path, gravel, suffix, missing):
    path = tmp_path / f"out{suffix}"

    def write():
        if suffix == ".npz":
            save_archive(path, "test", 1, {}, {"pixels": gravel})
        else:
            write_image(path, gravel.astype(np.float32) if suffix == ".exr" else gravel)

    write()
    size = path.stat().st_size
    path.write_bytes(b"older")
    with pytest.raises(OSError) as failure, room_for(size - missing):
        write()
    assert (failure.value.errno, failure.value.filename) == (errno.EFBIG, str(path))
    assert path.read_bytes() == b"older"
    assert list(tmp_path.iterdir()) == [path]


# Python ignores the signal for passing the file size limit. Restored, it kills in the middle of a write.
KILLED_WHILE_WRITING = """
import resource, signal, sys
from synth.cli.main import main
sys.dont_write_bytecode = True
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
main(["filters", "--kind", "classic", "-o", sys.argv[1]])
"""


def test_a_command_killed_while_writing_leaves_the_older_file_alone(tmp_path):
    path = tmp_path / "bank.npz"
    path.write_bytes(b"older")
    done = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path], capture_output=True)
    assert done.returncode == -signal.SIGXFSZ
    assert path.read_bytes() == b"older"
    assert [other for other in tmp_path.iterdir() if not other.name.startswith(".")] == [path]


def test_ctrl_c_while_writing_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "out") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_replacing_follows_links_and_keeps_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    write_bytes(link, b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


def test_bad_outputs_are_refused_before_the_work(tmp_path):
    source = tmp_path / "in.png"
    source.touch()
    (tmp_path / "link.png").symlink_to(source)
    os.mkfifo(tmp_path / "pipe.png")
    for name, message in [
        ("in.png", "also an input"),
        ("link.png", "also an input"),
        ("pipe.png", "not a regular file"),
        ("gone/out.png", "does not exist"),
        ("out.txt", "must end in .png"),
        ("", "is a folder"),
    ]:
        with pytest.raises(InputError, match=message):
            check_output(tmp_path / name, [None, source], [".png"])
    with pytest.raises(InputError, match="is a file"):
        check_output_folder(source)
    assert check_output_folder(tmp_path / "new/folder").is_dir()


def test_a_claimed_output_replaces_only_what_synth_wrote(tmp_path):
    path = tmp_path / "page.html"
    for text in ("first", "second"):
        claim_outputs([path])
        write_text(path, text)
    assert written_by_synth(path)
    path.write_text("second, and a year of work")
    with pytest.raises(InputError, match=r"page\.html would be overwritten"):
        claim_outputs([path])


def test_outputs_stay_synths_own_when_their_folder_is_copied(tmp_path):
    path = check_output_folder(tmp_path / "out") / "a.csv"
    claim_outputs([path])
    write_text(path, "1,2")
    shutil.copytree(tmp_path / "out", tmp_path / "copy")
    shutil.copy(path, tmp_path / "copy/kept.csv")
    files = [path, tmp_path / "copy/a.csv", tmp_path / "copy/kept.csv"]
    assert [written_by_synth(file) for file in files] == [True, True, False]


def test_an_output_is_known_as_made_from_the_folder_that_holds_it(tmp_path):
    made, named = check_output_folder(tmp_path / "out") / "a.png", tmp_path / "b.png"
    claim_outputs([made], [tmp_path])
    check_output(named, [tmp_path])
    for path in (made, named):
        write_text(path, "pixels")
    assert made_from(tmp_path, made) and made_from(tmp_path, named)
    assert not made_from(tmp_path / "out", made)


def test_a_link_among_the_outputs_does_not_lead_to_an_original(tmp_path):
    (tmp_path / "original.png").write_bytes(b"mine")
    link = check_output_folder(tmp_path / "out") / "a.png"
    link.symlink_to(tmp_path / "original.png")
    with pytest.raises(InputError, match="did not write"):
        claim_outputs([link])
