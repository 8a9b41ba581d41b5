"""Small data sets for the recognition tests."""

import numpy as np

import synth

NAMES = ("brick", "grass", "gravel")


def crops(count, side=40, seed=0):
    """Return read-only random crops of the example textures, `count` of each, and their names."""
    rng, images, labels = np.random.default_rng(seed), [], []
    for name in NAMES:
        texture = synth.example(name)
        texture.flags.writeable = False
        for y, x in rng.integers(min(texture.shape[:2]) - side, size=(count, 2)):
            images.append(texture[y : y + side, x : x + side])
            labels.append(name)
    return images, labels


def write_dataset(folder, count=6, side=40):
    for index, (image, label) in enumerate(zip(*crops(count, side), strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        synth.write_image(folder / label / f"{index}.png", image)
    return folder


def accuracy(model, images, labels, **options):
    return np.mean([found.label for found in synth.classify(model, images, **options)] == np.array(labels))
