"""The spectrogram layer and the networks, in plain Keras 3.

Every network maps a dB spectrogram, [bins, frames] with the lowest bin first, through a `trunk` and a
`head` to one dense layer of `scores`.
"""
