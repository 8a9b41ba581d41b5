"""The features of the texture, face and scene presets, and the views that they are trained on."""
