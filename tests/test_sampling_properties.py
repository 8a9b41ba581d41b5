"""What holds for any input. MORE_EXAMPLES=10 tries ten times as many. To check the kernels' indexing too:

NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) pytest tests/test_sampling_properties.py tests/test_models.py
"""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import synth

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

DTYPES = ["bool", "uint8", "int8", "uint16", "int16", "int32", "uint64", "float16", "float32", "float64"]
LAYOUTS = [
    np.asfortranarray,
    lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
    lambda array: array.repeat(2, 1)[:, ::2],
    lambda array: array.astype(array.dtype.newbyteorder(">")),
]
SEEDS = st.integers(0, 2**32)
OPTIONS = st.fixed_dictionaries(
    {"rng": SEEDS, "sweeps": st.integers(1, 2), "quality": st.sampled_from(["draft", "normal"])},
    optional={
        "distance": st.sampled_from(["l1", "l2"]),
        "filters": st.sampled_from(["pca", "ica", "classic"]),
        "levels": st.integers(1, 4),
    },
)


def examples(count):
    return settings(max_examples=count * int(os.environ.get("MORE_EXAMPLES", 1)), phases=[Phase.generate])


@st.composite
def images(draw):
    rng, dtype = np.random.default_rng(draw(SEEDS)), np.dtype(draw(st.sampled_from(DTYPES)))
    channels = draw(st.sampled_from([(), (1,), (2,), (3,), (4,), (6,)]))
    shape = (draw(st.integers(16, 40)), draw(st.integers(16, 40)), *channels)
    noise = rng.random(shape)
    values = draw(
        st.sampled_from([noise, noise > 0.995, noise[:1].repeat(len(noise), 0), noise.cumsum(0) / 40])
    )
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return (values * draw(st.sampled_from([3.0, 0.999 * (high - low)])) + low).astype(dtype)
    return (values > 0.5 if dtype.kind == "b" else values * draw(st.sampled_from([1e-3, 1, -6e4]))).astype(
        dtype
    )


def frozen(array):
    """Read-only, so that any attempt to modify it fails."""
    array.flags.writeable = False
    return array


def assert_like(sample, image):
    assert (sample.dtype, sample.shape[2:]) == (image.dtype, image.shape[2:])
    assert (sample.min((0, 1)) >= image.min((0, 1))).all() and (sample.max((0, 1)) <= image.max((0, 1))).all()


@examples(30)
@given(
    images(),
    st.tuples(st.integers(1, 50), st.integers(1, 50)),
    st.booleans(),
    st.booleans(),
    OPTIONS,
    st.data(),
)
def test_any_texture(image, size, masked, even_lighting, options, data):
    y, x = np.indices(image.shape[:2])
    options |= {"mask": frozen(x + y < 24) if masked else None, "even_lighting": even_lighting}
    sample = synth.texture(synth.Image(frozen(image)), size, **options, threads=1)
    assert sample.shape[:2] == size
    assert_like(sample, image)
    rearranged = synth.Image(frozen(data.draw(st.sampled_from(LAYOUTS))(image)))
    assert np.array_equal(sample, synth.texture(rearranged, size, **options, threads=3))


@examples(15)
@given(images(), st.sampled_from([0.01, 0.5, 0.99]), OPTIONS, st.sampled_from(LAYOUTS))
def test_any_object(image, share, options, layout):
    fixed = np.random.default_rng(0).random(image.shape[:2]) < share
    fixed[0, :2] = True, False
    sample = synth.object(frozen(layout(image)), fixed=frozen(layout(fixed)), **options)
    assert_like(sample, image)
    assert np.array_equal(sample[fixed], image[fixed])


@examples(15)
@given(images(), st.sampled_from([None, "classic"]), st.sampled_from(LAYOUTS))
def test_any_image_is_at_no_distance_from_itself(image, filters, layout):
    result = synth.compare(synth.Image(frozen(image)), synth.Image(frozen(layout(image))), filters=filters)
    assert (result.total["l1"], result.rms) == (0, 0)


def draw(seed):
    return synth.texture(synth.example("gravel")[:32, :32], 140, rng=seed, sweeps=1, levels=2, threads=2)


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(draw, range(4))), [draw(seed) for seed in range(4)])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_call_after_a_fork():
    expected = draw(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(draw, [0]).get(120), expected)


def test_a_generator_moves_on_and_the_global_state_is_untouched(gravel):
    rng, before = np.random.default_rng(0), np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = (synth.texture(gravel, 20, rng=rng, sweeps=1) for _ in range(2))
    assert not np.array_equal(first, second)
    assert np.array_equal(first, synth.texture(gravel, 20, rng=0, sweeps=1))
    assert np.array_equal(before, np.random.get_state()[1])  # noqa: NPY002
