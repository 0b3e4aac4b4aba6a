"""The model folder, its card, and the kinds of model behind one protocol."""
