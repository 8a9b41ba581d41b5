"""The options of every sampling function. Defaults, checks, help and the command line all come from here."""

import inspect
import math
from collections.abc import Callable
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypedDict,
    TypeVar,
    get_args,
    get_origin,
)

if TYPE_CHECKING:
    from synth.files import PathLike
    from synth.filters import Bank
    from synth.seeds import Seed
    from synth.synthesis.trace import Trace

Function = TypeVar("Function", bound=Callable[..., Any])


class Option(NamedTuple):
    """What an option means, its default, and the range of a number.

    ``group`` says where the command line shows it; ``None`` if it has no option of the same name there.
    """

    help: str
    default: Any = None
    low: float = 0
    high: float = math.inf
    group: Literal["common", "research"] | None = "research"


class Options(TypedDict, total=False):
    """The keyword arguments of every sampling function."""

    quality: Annotated[
        Literal["draft", "normal", "best"],
        Option("How many filters and sweeps to spend.", "normal", group="common"),
    ]
    motifs: Annotated[
        Literal["new", "mixed", "whole"],
        Option(
            "How much of the exemplar's shapes may be recognized: none, some, or whole outlines.",
            "mixed",
            group="common",
        ),
    ]
    rng: Annotated[
        "Seed", Option("A seed or a generator. A seed gives the same bytes on one machine.", group=None)
    ]
    threads: Annotated[
        "int | None", Option("Threads to use; by default every core. The result is the same.", group=None)
    ]
    sampler: Annotated[
        Literal["transport", "gibbs"] | None,
        Option("transport, the default, is a fast descent. gibbs is the paper's chain, and much slower."),
    ]
    distance: Annotated[
        Literal["wasserstein", "l1", "l2"],
        Option("Between histograms. l1 and l2 are the paper's, and imply the Gibbs sampler.", "wasserstein"),
    ]
    filters: Annotated[
        "Literal['kmeans', 'ica', 'pca', 'classic'] | Bank | PathLike | None",
        Option("Learn kmeans (the default), ica or pca filters at each level, or use classic or a bank."),
    ]
    levels: Annotated[int | None, Option("The number of scales; 1 is the full size alone.", low=1, high=32)]
    sweeps: Annotated[int | None, Option("Sweeps at each level.", low=1, high=1_000_000)]
    temperature: Annotated[float | None, Option("Where the first level starts.", high=1e6)]
    cooling: Annotated[float | None, Option("Each level starts this many times as hot as the last.", high=1)]
    final_temperature: Annotated[float | None, Option("Where every level ends.", high=1e6)]
    bins: Annotated[
        int | None,
        Option("Bins of a histogram for the Gibbs sampler, which uses at most 32.", low=2, high=256),
    ]
    grey_levels: Annotated[int | None, Option("Values of a pixel, for the Gibbs sampler.", low=2, high=65536)]
    match: Annotated[
        float | None,
        Option(
            "Go on until the first group of the model's full-size histograms is within this L1 error.", high=2
        ),
    ]
    checkpoint: Annotated[
        "PathLike | None",
        Option("A file to save the run in and to resume it from. It is removed at the end.", group=None),
    ]
    keep_checkpoint: Annotated[
        bool, Option("Leave that file, to remove it yourself once the result is saved.", False, group=None)
    ]
    progress: Annotated[
        Callable[[float, float], None] | None, Option("Called with the work done and the total.", group=None)
    ]
    trace: Annotated[
        "Trace | None", Option("Gets the errors reached, the energy curve and pictures.", group=None)
    ]


OPTIONS: dict[str, Option] = {name: get_args(hint)[1] for name, hint in Options.__annotations__.items()}


def kind_of(name: str) -> Any:
    """An option's choices as a tuple, or else its type other than ``None``, such as ``int``."""
    hint = get_args(Options.__annotations__[name])[0]
    if type(None) in get_args(hint):
        hint = get_args(hint)[0]
    return get_args(hint) if get_origin(hint) is Literal else hint


def _described(name: str) -> str:
    kind = kind_of(name)
    label = f" : {{{', '.join(map(repr, kind))}}}" if isinstance(kind, tuple) else ""
    label = f" : {kind.__name__}" if kind in (int, float, bool) else label
    return f"{name}{label}\n    {OPTIONS[name].help}"


_DESCRIPTION = "\n".join(map(_described, OPTIONS))
Options.__doc__ = f"{Options.__doc__}\n\nAttributes\n----------\n{_DESCRIPTION}"


def takes_options(function: Function) -> Function:
    """Spell ``**options`` out in a function's signature and docstring, for ``help`` and notebooks."""
    signature = inspect.signature(function)
    own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
    for name, hint in Options.__annotations__.items():
        kind = getattr(get_args(hint)[0], "__forward_arg__", get_args(hint)[0])
        default = OPTIONS[name].default
        own.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind))
    section = f"\nOther Parameters\n----------------\n{_DESCRIPTION}\n"
    function.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
    function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n{section}"
    return function
