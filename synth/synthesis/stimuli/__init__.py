"""Stimuli for experiments: a set luminance and contrast, and matched controls."""
