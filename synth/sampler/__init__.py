"""The annealed Gibbs sampler. It sees filters, histograms and fixed pixels, and never an exemplar."""
