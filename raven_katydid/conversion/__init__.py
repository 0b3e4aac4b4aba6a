"""Keras networks and other programs' graphs as model folders that run on ONNX Runtime."""
