"""Model formats of Raven Pro, PAMGuard and Koogu: write, read and verify.

TensorFlow is imported by `saved_model`, `graph_safety` and `verifying` alone.
"""
