"""The process of the ``synth`` command and of ``python -m synth``: what is set before any large import."""

import atexit
import gc
import os
import signal
import sys

INTERRUPTED = 130  # What shells report for Ctrl-C.


def run() -> None:
    """Run the command line, and end with one line and `INTERRUPTED` if Ctrl-C comes at any moment."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    # synth gives BLAS one thread. Its idle ones would each reserve memory, and hang where there is none.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.set_threshold(100_000)  # Imports make many objects and little garbage.
    atexit.register(gc.freeze)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        # The bytes of a file name that is not valid text go out as they came in.
        stream.reconfigure(errors="surrogateescape" if stream.encoding == "utf-8" else "backslashreplace")  # type: ignore[union-attr]

    from synth.cli.main import main

    main(prog_name="synth")


def _interrupt(*_: object) -> None:
    """Unwind, so that partial files are removed. Where that fails, leave at once and without a traceback.

    A library that is being imported turns the exception into another, and a callback from C swallows it.
    """
    sys.excepthook = sys.unraisablehook = _leave
    raise KeyboardInterrupt


def _leave(*_: object) -> None:
    os.write(2, b"Interrupted.\n")
    os._exit(INTERRUPTED)


if __name__ == "__main__":
    run()
