"""Our augmentations in Koogu's own feeder, training an architecture of your own on Keras 3.

python examples/our_augmentations_in_koogu.py CLIPS MODEL
"""

import sys

import keras
from koogu.data.augmentations import SpectroTemporal, Temporal
from koogu.data.feeder import SpectralDataFeeder
from koogu.model.architectures import BaseArchitecture

from raven_katydid.plugin.augmentations import AlterDistance, Echo, GaussianNoise, VariableNoiseFloor, VolumeRamp
from raven_katydid.training.for_koogu import train

AUDIO_SETTINGS = {"desired_fs": 96_000, "clip_length": 0.8, "clip_advance": 0.2, "filterspec": [12, 6900, "highpass"]}
SPEC_SETTINGS = {"win_len": 0.005, "win_overlap_prc": 0.5, "bandwidth_clip": [6800, 47_400]}


class AugmentingFeeder(SpectralDataFeeder):
    def pre_transform(self, clip, label, is_training, **kwargs):
        if is_training:
            clip = Temporal.apply_chain(clip, [Echo(96_000), VolumeRamp(), GaussianNoise()], [0.2, 0.33, 0.25])
        return clip, label

    def post_transform(self, spectrogram, label, is_training, **kwargs):
        if is_training:
            spectrogram = SpectroTemporal.apply_chain(spectrogram, [VariableNoiseFloor(), AlterDistance()], [1, 0.33])
        return spectrogram, label


class LoudestPerBin(BaseArchitecture):
    def build_network(self, spectrogram, is_training, **kwargs):
        peaks = keras.layers.BatchNormalization(momentum=0.8)(keras.ops.max(spectrogram, axis=2))
        return keras.layers.Dense(32, activation="relu")(peaks)


clips, model = sys.argv[1:]
feeder = AugmentingFeeder(clips, 96_000, SPEC_SETTINGS, validation_split=0.1)
data_settings = {"audio_settings": AUDIO_SETTINGS, "spec_settings": SPEC_SETTINGS}
history = train(feeder, model, data_settings, LoudestPerBin(), {"batch_size": 8, "epochs": 3, "learning_rate": 0.01})
print(history["loss"])
