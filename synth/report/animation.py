"""Play one run of the sampler."""

from synth.errors import InputError
from synth.files import PathLike
from synth.images import ImageLike, write_animation
from synth.images.thumbnails import for_screen
from synth.report.views import frames_like
from synth.synthesis.trace import Trace


def animate_run(
    trace: Trace, path: PathLike, seconds: float = 5.0, exemplar: ImageLike | None = None
) -> None:
    """Save a run, from its noise to its sample, as a looping GIF or WebP.

    Parameters
    ----------
    trace : Trace
        Made with a ``frame_count`` such as 60, and filled in by a sampling function.
    path : path
        The file to write.
    seconds : float
        How long the annealing plays, before the animation rests on the sample.
    exemplar : ndarray or Image, optional
        Lends its colour profile and its exposure.
    """
    if not trace.frames:
        raise InputError("the trace holds no pictures; sample with trace=synth.Trace(frame_count=60)")
    frames, like = frames_like(trace.frames, exemplar)
    write_animation(path, (for_screen(frame, like) for frame in frames), seconds)
