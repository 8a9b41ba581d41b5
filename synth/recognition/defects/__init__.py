"""Learn what good parts look like, and find what is unlike them."""
