"""Each kind of synthesis: build a model and a canvas, and hand them to the one sampler."""
