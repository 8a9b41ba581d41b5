"""What each preset does."""

from synth.recognition.pyramid_features import PyramidFeatures


def fixed_features(preset: str) -> PyramidFeatures:
    """The featurizer of the texture, face or scene preset, which needs no training."""
    return PyramidFeatures(
        **{
            "texture": {},
            "face": {"area": 10_000, "bands": 4, "brightness": False},
            "scene": {"area": 40_000, "bands": 4, "mirror_invariant": True},
        }[preset]
    )
