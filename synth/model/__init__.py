"""What is learned from exemplars: their channels, each level's histograms, and the saved file."""
