"""Options that the recognition commands share."""

from collections.abc import Callable
from typing import Any

import click

from synth.cli.common import IN_PATH, Number, quiet_option, scheduler_option, threads_option
from synth.recognition.choices import CLASSIFIERS, FALSE_ALARMS, PAPER_FILTERS, PRESETS, PYRAMID_FILTERS

Decorator = Callable[[Any], Any]


def _together(*options: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


rotation_option = click.option(
    "--rotation-invariant", is_flag=True, help="Treat a texture alike at any angle."
)

false_alarms_option = click.option(
    "--false-alarms",
    type=Number(float, 1e-6, 0.5),
    default=FALSE_ALARMS,
    show_default=True,
    help="The share of good images that may be called defective.",
)

recipe_options = _together(
    click.option(
        "--preset",
        type=click.Choice(PRESETS),
        default="texture",
        show_default=True,
        help="The kind of image.",
    ),
    click.option(
        "--filters",
        type=click.Choice(PYRAMID_FILTERS + PAPER_FILTERS),
        metavar="KIND",
        help="generic or discriminative; with --preset paper: ica, pca, pixel-pca or pixel-ica.",
    ),
    click.option(
        "--classifier",
        type=click.Choice(CLASSIFIERS),
        help="[default: discriminant; mlp with --preset paper]",
    ),
    rotation_option,
    click.option("--patch", type=int, metavar="N", help="Cut the images into disjoint NxN patches first."),
)

batch_options = _together(
    click.option(
        "--masks", type=IN_PATH, metavar="FOLDER", help="Masks named like their images; white pixels count."
    ),
    threads_option,
    scheduler_option,
    quiet_option,
)
