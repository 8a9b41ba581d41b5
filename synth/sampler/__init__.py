"""Anneal a canvas towards a model's histograms, by transport sweeps or by the Gibbs chain."""
