"""Guides: channels that the filters see and the sampler may not change, drawn by a user or by a lattice."""
