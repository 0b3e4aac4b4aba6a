"""An augmentation of your own at the end of our chains.

python examples/own_augmentation.py PROJECT [EPOCHS]
"""

import sys

import tensorflow as tf
from koogu.data.augmentations import Temporal

import raven_katydid
from raven_katydid.plugin.chains import Step


class Overload(Temporal):
    """An animal too close to the microphone."""

    def build_graph(self, clip, t_axis=-1):
        limit = tf.random.uniform([], 0.4, 1.0) * tf.reduce_max(tf.abs(clip))
        return tf.clip_by_value(clip, -limit, limit)


epochs = int(sys.argv[2]) if len(sys.argv) > 2 else None
print(raven_katydid.train(sys.argv[1], epochs=epochs, extra_steps=[Step(Overload(), probability=0.1)]).model)
