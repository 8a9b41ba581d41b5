"""Plots and static pages."""
