"""Label every pixel from the spectral histograms around it."""
