"""Batch norm that trains in one pass."""

import keras

from raven_katydid.networks.spectrogram import Tensor


@keras.saving.register_keras_serializable("raven_katydid")
class BatchNorm(keras.layers.BatchNormalization):
    """Keras 3 trains batch norm as a dozen operations, each of which reads and keeps a whole activation.

    On a CPU that takes longer than the convolutions, so under TensorFlow its one fused operation stands in.
    """

    def call(self, inputs: Tensor, training: bool | None = None, mask: Tensor = None) -> Tensor:
        if not (training and self.trainable and len(inputs.shape) == 4 and keras.backend.backend() == "tensorflow"):
            return super().call(inputs, training, mask)
        import tensorflow as tf

        scale = self.gamma if self.scale else tf.ones(self.beta.shape)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(inputs, scale, self.beta, epsilon=self.epsilon)
        for moving, batch in [(self.moving_mean, mean), (self.moving_variance, variance)]:
            moving.assign(self.momentum * moving + (1 - self.momentum) * batch)
        return outputs
