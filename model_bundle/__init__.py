"""Model formats of Raven Pro, PAMGuard and Koogu: write, read and verify.

Only `saved_model` imports TensorFlow.
"""
