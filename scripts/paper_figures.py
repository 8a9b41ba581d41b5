"""Run the experiments of Figs. 1 to 5 of Liu and Cheng (2003) on any images.

python scripts/paper_figures.py -o figures                     all five, on scikit-image's samples
python scripts/paper_figures.py -o figures --figures 4 5 --objects FOLDER

Figs. 3 to 5 are drawn by the Gibbs sampler, with independent filters and with principal ones beside them.
Each figure becomes figure-N.png, and its numbers are printed. docs/paper.md says what they show.
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import synth
from synth.filters import independent_components, pca_filters, sample_windows
from synth.images import list_images, to_display, to_grey, to_planes
from synth.report.figures import save_figure
from synth.spectral.distances import kl
from synth.spectral.pyramid import resize

WINDOWS = 40_000
BINS = 10
BORDER = 3
TEXTURE_SIDE, OBJECT_SIDE = 96, 64
FREE_COLOUR = np.array([214, 228, 244], np.uint8)


def sample_textures():
    from skimage import data

    crops = {name: getattr(data, name)()[:256, :256] for name in ("brick", "grass", "gravel")}
    return crops | {"tissue": data.immunohistochemistry()[:256, :256]}


def sample_objects():
    from skimage import data

    crops = {
        "coffee": data.coffee()[:, 90:490],
        "camera": data.camera()[50:306, 100:356],
        "astronaut": data.astronaut()[10:230, 115:335],
        "cat": data.chelsea()[:, 80:380],
    }
    return {name: as_bytes(resize(grey(crop), (OBJECT_SIDE, OBJECT_SIDE))) for name, crop in crops.items()}


def read_all(paths):
    return {path.name: synth.read_image(path).colour for path in list_images(paths)}


def grey(image):
    return to_grey(to_planes(to_display(image)))


def as_bytes(planes):
    return np.rint(planes[0].clip(0, 1) * 255).astype(np.uint8)


def rms(first, second, where=...):
    """In 8-bit grey levels, whatever the images' depth."""
    first, second = np.split(to_display(np.concatenate([first, second])).astype(float), 2)
    return np.sqrt(np.mean(np.square(first - second)[where]))


def psnr(first, second, where):
    return 20 * np.log10(255 / max(rms(first, second, where), 1e-3))


def sheet(rows, side=2.0):
    """A figure with a row of pictures for each list of (title, pixels)."""
    columns = max(map(len, rows))
    aspect = min(1.5, max(pixels.shape[0] / pixels.shape[1] for row in rows for _, pixels in row))
    figure = Figure((side * columns, (side * aspect + 0.25) * len(rows)), dpi=130, layout="constrained")
    for line, row in zip(figure.subplots(len(rows), columns, squeeze=False), rows, strict=True):
        for axes in line:
            axes.set_axis_off()
        for axes, (title, pixels) in zip(line, row, strict=False):
            axes.imshow(to_display(pixels), cmap="gray", vmin=0, vmax=255)
            axes.set_title(title, size=9, parse_math=False)
    return figure


def mosaic(stack, columns=6):
    tiles = 127.5 + 127.5 * stack[:, 0] / np.abs(stack).max((1, 2, 3))[:, None, None]
    tiles = np.pad(
        tiles.repeat(8, 1).repeat(8, 2), ((0, -len(tiles) % columns), (2, 2), (2, 2)), constant_values=255
    )
    return np.vstack([np.hstack(row) for row in np.split(tiles, len(tiles) // columns)]).astype(np.uint8)


def texture_windows(options, size):
    return sample_windows(map(grey, options.textures.values()), size, WINDOWS, rng=options.seed)


def independent_filters(options):
    """Fig. 1: the columns of S, the rows of W and the orthonormalized rows, at three sizes."""
    rows = []
    for size, count in ((5, 24), (7, 36), (11, 36)):
        found = independent_components(texture_windows(options, size), count, rng=options.seed)
        parts = {"basis S": found.basis, "filters W": found.filters, "orthonormal W": found.orthonormal}
        rows.append([(f"{size}x{size}: {name}", mosaic(stack)) for name, stack in parts.items()])
        print(f"{size}x{size}: {len(found.filters)} independent filters")
    return sheet(rows, 3.0)


def joint_and_product(first, second):
    """Of two responses, in bins of equal width between their 1% and 99% quantiles."""
    ends = [np.quantile(responses, [0.01, 0.99]) for responses in (first, second)]
    joint = np.histogram2d(first.clip(*ends[0]), second.clip(*ends[1]), BINS, ends)[0] / len(first)
    return joint, np.outer(joint.sum(1), joint.sum(0))


def joint_against_marginals(options):
    """Fig. 2: the cells that each representation needs, and what the product of marginals loses (Eq. 4)."""
    windows = texture_windows(options, 5)
    banks = {
        "Pixels": np.eye(25),
        "Principal": pca_filters(windows, 24),
        "Independent": independent_components(windows, 24, rng=options.seed).filters,
    }
    figure = Figure((11, 5.2), dpi=130, layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=(2, 3))
    axes, dimensions = left.subplots(), np.arange(1, 21)
    axes.semilogy(dimensions, float(BINS) ** dimensions, "k-", label="Joint distribution")
    axes.semilogy(dimensions, BINS * dimensions, "k--", label="All marginals")
    axes.set(xlabel="Dimensions", ylabel=f"Cells, at {BINS} bins a dimension", xticks=[1, 5, 10, 15, 20])
    axes.legend()
    for column, (name, bank) in zip(right.subplots(2, 3).T, banks.items(), strict=True):
        responses = bank.reshape(len(bank), -1) @ windows.reshape(len(windows), -1).T
        pairs = [joint_and_product(*pair) for pair in combinations(responses, 2)]
        information = np.array([kl(joint.ravel(), product.ravel()) for joint, product in pairs])
        median = information.argsort()[len(pairs) // 2]
        titles = f"{name}: joint", f"Product; KL {information[median]:.3f}"
        for axes, title, shares in zip(column, titles, pairs[median], strict=True):
            axes.imshow(np.log10(shares + 1e-5), vmin=-4.5, vmax=-0.5, origin="lower", cmap="magma")
            axes.set(title=title, xticks=[], yticks=[])
        print(f"{name}: mean mutual information of {len(pairs)} pairs {information.mean():.4f} nats")
    right.suptitle("The median pair of 5x5 responses, on a logarithmic scale")
    return figure


def textures(options):
    """Fig. 3: two samples of each texture, near it in their histograms and far from it in their pixels."""
    rows = []
    for name, image in options.textures.items():
        image = image[: options.side, : options.side]
        rows.append([(name, image)])
        for filters, count in (("ica", 2), ("pca", 1)):
            for sample in synth.textures(image, count, filters=filters, rng=options.seed, **options.sampling):
                error = synth.compare(image, sample).mean["l1"]
                rows[-1].append(
                    (f"{filters.upper()}: error {error:.3f}, RMS {rms(image, sample):.0f}", sample)
                )
        print(name, *(title for title, _ in rows[-1][1:]), sep="; ", flush=True)
    return sheet(rows)


def scenes(objects):
    """Each object's name, picture and free pixels. Its border is fixed, as are strips of two neighbours."""
    images = list(objects.values())
    for index, (name, image) in enumerate(objects.items()):
        height, width = image.shape[:2]
        free = np.pad(np.ones((height - 2 * BORDER, width - 2 * BORDER), bool), BORDER)
        if others := images[index + 1 :] + images[:index]:
            left, right = (as_bytes(resize(grey(others[i]), (height, width))) for i in (0, -1))
            strip = width // 4
            image = np.hstack([left[:, -strip:], as_bytes(grey(image)), right[:, :strip]])
            free = np.pad(free, ((0, 0), (strip, strip)))
        yield name, image, free


def draw_objects(image, free, count, options):
    """Titled samples: ``count`` with independent filters, and then one with principal filters."""
    # The free pixels are blanked, so only the model can tell the sampler about them.
    blank, samples = image * (~free if image.ndim == 2 else ~free[..., None]), []
    for filters, seeds in (("ica", count), ("pca", 1)):
        model = synth.analyze(image, fixed=~free, quality=options.quality, filters=filters)
        for seed in range(options.seed, options.seed + seeds):
            sample = synth.object(blank, model=model, rng=seed, **options.sampling)
            samples.append((f"{filters.upper()}: {psnr(image, sample, free):.1f} dB", sample))
    return samples


def one_object(options):
    """Fig. 4: the first object from its boundary and noise, by independent and by principal filters."""
    name, image, free = next(scenes(options.objects))
    trace = synth.Trace(frame_count=2)
    synth.object(image, fixed=~free, rng=options.seed, trace=trace, **options.sampling, sweeps=1)
    boundary = np.where(free[..., None], FREE_COLOUR, np.atleast_3d(to_display(image)))
    given = [(name, image), ("Boundary condition", boundary), ("Starting noise", trace.frames[0])]
    samples = draw_objects(image, free, 3, options)
    spread = np.mean([rms(a, b, free) for (_, a), (_, b) in combinations(samples[:3], 2)])
    print(name, *(title for title, _ in samples), f"RMS between the ICA samples {spread:.1f}", sep="; ")
    return sheet([given, samples], 2.4)


def more_objects(options):
    """Fig. 5: samples of the other objects, shown without their boundaries."""
    rows, all_scenes = [], list(scenes(options.objects))
    for name, image, free in all_scenes[1:] or all_scenes:
        box, samples = np.ix_(free.any(1), free.any(0)), draw_objects(image, free, 2, options)
        rows.append([(title, pixels[box]) for title, pixels in [(name, image), *samples]])
        print(name, *(title for title, _ in samples), sep="; ", flush=True)
    return sheet(rows)


EXPERIMENTS = {
    1: independent_filters,
    2: joint_against_marginals,
    3: textures,
    4: one_object,
    5: more_objects,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder to write")
    parser.add_argument("--figures", type=int, nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--textures", nargs="+", metavar="PATH", help="images or folders, for Figs. 1 to 3")
    parser.add_argument("--objects", nargs="+", metavar="PATH", help="images or folders, for Figs. 4 and 5")
    parser.add_argument("--quality", default="normal")
    parser.add_argument("--distance", default="wasserstein", help="l1 and l2 are the paper's")
    parser.add_argument("--sampler", default="gibbs", help="transport is ten times as fast")
    parser.add_argument("--side", type=int, default=TEXTURE_SIDE, help="Fig. 3 takes each texture's corner")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.sampling = {name: getattr(options, name) for name in ("quality", "distance", "sampler")}
    try:
        if min(options.figures) <= 3:
            options.textures = read_all(options.textures) if options.textures else sample_textures()
        if max(options.figures) >= 4:
            options.objects = read_all(options.objects) if options.objects else sample_objects()
        options.output.mkdir(parents=True, exist_ok=True)
        for number in options.figures:
            print(f"\n{EXPERIMENTS[number].__doc__}")
            save_figure(options.output / f"figure-{number}.png", EXPERIMENTS[number](options))
    except synth.InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
