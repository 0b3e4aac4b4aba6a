"""The trained-model folder, and its scorer."""
