"""The options that turn samples into stimuli."""

import click

from synth.cli import common, sampling

equalizing_options = sampling.stacked(
    click.option(
        "--luminance",
        type=common.Number(float, 0, 1),
        metavar="MEAN",
        help="Give every output this mean luminance, from 0 for black to 1 for white.",
    ),
    click.option(
        "--contrast",
        type=common.Number(float, 0, 0.5),
        metavar="RMS",
        help="Give every output this standard deviation of luminance, on the same scale.",
    ),
)
control_option = click.option(
    "--control",
    type=click.Choice(["spectrum", "pixels", "original"]),
    help="In place of a sample: noise with the exemplar's amplitude spectrum, its pixels shuffled, "
    "or the exemplar itself, cut to size.",
)
manifest_option = sampling.file_option(
    "--manifest",
    metavar="FILE.csv",
    help="Add a row for each output, with all that is needed to make it again.",
)
