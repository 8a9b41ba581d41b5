"""Tools that keep part of an image and sample the rest."""
