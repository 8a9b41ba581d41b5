"""Recognize, segment and search images by the histograms of their filter responses."""
