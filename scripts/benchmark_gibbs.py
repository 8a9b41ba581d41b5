"""Score and time the Gibbs sampler beside transport, on one thread.

    python scripts/benchmark_gibbs.py objects FOLDER OUT     PSNR of objects redrawn from a 3-pixel border
    python scripts/benchmark_gibbs.py textures FOLDER OUT    the judge's distance
    python scripts/benchmark_gibbs.py kernel                 one sweep against a scalar loop

OUT gets each sample and a contact sheet. Times are processor time, without compilation.
"""

import argparse
import time
from pathlib import Path

import numba
import numpy as np
from PIL import Image

import synth
from synth.images import list_images
from synth.model.grid import Grid
from synth.sampler.gibbs.chain import Chain, Distance

SAMPLERS = ("gibbs", "transport")


def timed(function, *arguments, **options):
    started = time.process_time()
    return function(*arguments, **options), time.process_time() - started


def psnr(image, sample):
    return 10 * np.log10(255**2 / np.mean(np.square(image.astype(float) - sample)[3:-3, 3:-3]))


def distance(image, sample):
    import judge

    return judge.distances(image, [sample])[0]


def suite(options):
    draw, score = (synth.object, psnr) if options.table == "objects" else (synth.texture, distance)
    images = {path.stem: synth.read_image(path).pixels for path in list_images(options.folder)}
    images = {name: image for name, image in images.items() if name in (options.only or images)}
    settings = {"quality": options.quality, "rng": options.seed, "threads": 1}
    for sampler in SAMPLERS:
        draw(synth.example("gravel")[:24, :24], sampler=sampler, sweeps=1, **settings)
    options.out.mkdir(parents=True, exist_ok=True)
    side = max(max(image.shape[:2]) for image in images.values()) + 4
    sheet, rows = Image.new("RGB", (side * len(images), side * 3), "grey"), []
    print(f"{'':16}", *(f"{sampler:>9} seconds" for sampler in SAMPLERS))
    for column, (name, image) in enumerate(images.items()):
        runs = [timed(draw, image, sampler=sampler, **settings) for sampler in SAMPLERS]
        rows.append([(score(image, sample), seconds) for sample, seconds in runs])
        print(f"{name:16}", *(f"{value:9.3f} {seconds:7.1f}" for value, seconds in rows[-1]), flush=True)
        synth.write_image(options.out / f"{name}.png", runs[0][0])
        for line, picture in enumerate((image, *(sample for sample, _ in runs))):
            sheet.paste(Image.fromarray(picture), (column * side, line * side))
    sheet.save(options.out / f"{options.table}.png")
    for summary in (np.mean, np.median, np.min, np.max):
        print(
            f"{summary.__name__:16}", *(f"{value:9.3f} {seconds:7.1f}" for value, seconds in summary(rows, 0))
        )


@numba.njit
def scalar_sweep(pixels, taps, weights, edges, prices, responses, errors, moves):
    """The same cold visits in scalar code, which follows each response across the edges that it passes."""
    (height, width), (filters, bins) = pixels.shape, edges.shape
    changes = np.zeros((filters, bins), np.float32)
    for y, x in np.ndindex(height, width):
        changes[:] = 0
        for tap in range(len(taps)):
            window = responses[(y - taps[tap, 1]) % height, (x - taps[tap, 2]) % width]
            for f in range(filters):
                step = weights[tap, f] * moves[y, x]
                low, high, place = min(window[f], window[f] + step), max(window[f], window[f] + step), 0
                for edge in range(1, bins):
                    place += edges[f, edge] <= low
                while place + 1 < bins and edges[f, place + 1] < high:
                    changes[f, place] += np.sign(step) * (edges[f, place + 1] - low)
                    low, place = edges[f, place + 1], place + 1
                changes[f, place] += np.sign(step) * (high - low)
        if (prices * changes * (2 * errors + changes)).sum() < 0:
            pixels[y, x] += moves[y, x]
            errors += changes
            for tap in range(len(taps)):
                window = responses[(y - taps[tap, 1]) % height, (x - taps[tap, 2]) % width]
                for f in range(filters):
                    window[f] += weights[tap, f] * moves[y, x]


def by_filter(blocks):
    return blocks.swapaxes(1, 2).reshape(-1, blocks.shape[1]).astype(np.float32)


def kernel():
    rng, image = np.random.default_rng(0), synth.example("gravel")[:64, :64]
    for kind, border, bins in (("texture", None, 8), ("object", 3, 16)):
        level = synth.analyze(image, border=border, threads=1).levels[-1]
        level, everywhere = level.thinned(520 / level.weights.shape[1]), np.ones(image.shape, bool)
        grid = Grid(*np.array([[-4], [4], [1e-3]]))
        planes = level.noise.draw(image.shape, rng)
        chain = Chain(level, Distance("wasserstein", bins), grid, planes, everywhere, everywhere)
        chain.recount()
        energy, stride = chain.energy, 0.1
        state = (
            chain.pixels[0].astype(np.float32),
            energy.taps,
            by_filter(energy.weights).T.copy() / 2**15,
            by_filter(energy.edges),
            by_filter(energy.prices),
            chain.responses.reshape(*image.shape, -1).astype(np.float32),
            by_filter(chain.errors),
            (rng.choice([-stride, stride], image.shape) / chain.units[0]).astype(np.float32),
        )
        scalar_sweep.compile(tuple(map(numba.typeof, state)))
        _, slow = timed(scalar_sweep, *state)
        fast = min(timed(chain.sweep, 0.0, np.array([stride]), rng)[1] for _ in range(3))
        touched = image.size * energy.weights.size
        print(
            f"{kind}: {energy.edges[:, 0].size} filters of {len(energy.taps)} taps, {bins} bins:",
            f"scalar {slow / touched * 1e9:.2f} ns a response, synth {fast / touched * 1e9:.2f} ns,",
            f"{fast / image.size * 1e6:.1f} us a visit, ratio {slow / fast:.1f}",
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tables = parser.add_subparsers(dest="table", required=True)
    tables.add_parser("kernel")
    for name in ("objects", "textures"):
        table = tables.add_parser(name)
        table.add_argument("folder", type=Path)
        table.add_argument("out", type=Path)
        table.add_argument("--only", nargs="+", metavar="NAME", help="the stems of some files")
        table.add_argument("--quality", default="normal")
        table.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    kernel() if options.table == "kernel" else suite(options)


if __name__ == "__main__":
    main()
