"""The spectral representation: pyramid, filter responses, their histograms, and distances."""
