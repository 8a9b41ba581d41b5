"""The Gibbs sampler, which updates its histograms pixel by pixel."""
