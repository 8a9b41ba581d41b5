"""The fast default sampler: a descent on the Wasserstein distance between histograms."""
