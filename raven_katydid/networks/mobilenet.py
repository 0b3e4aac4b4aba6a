"""The paper's comparison: MobileNetV2, pretrained on ImageNet, looking at a coloured picture of the spectrogram.

Keras's own MobileNetV2 pads its strided convolutions on one side only, so timm's weights do not fit it.
"""

from collections.abc import Mapping
from pathlib import Path

import keras
import numpy as np
from keras import layers, ops

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.errors import KatydidError
from raven_katydid.networks.spectrogram import Tensor

WEIGHTS_REPOSITORY = "timm/mobilenetv2_100.ra_in1k"

_SIDE = 224
_FEATURES = 1280
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
# Width, repeats and first stride of each stage after the first.
_STAGES = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]


@keras.saving.register_keras_serializable("raven_katydid")
class JetPicture(layers.Layer):
    """The spectrogram's own range of levels through the jet palette, high frequencies at the top."""

    def call(self, spectrogram: Tensor) -> Tensor:
        lowest, highest = (extreme(spectrogram, axis=(1, 2), keepdims=True) for extreme in (ops.min, ops.max))
        level = (spectrogram - lowest) / ops.maximum(highest - lowest, 1e-3)
        by_time = ops.matmul(level, _resizing(level.shape[2]))
        picture = ops.swapaxes(ops.matmul(ops.swapaxes(by_time, 1, 2), _resizing(level.shape[1])[:, ::-1]), 1, 2)
        return ops.clip(1.5 - ops.abs(4 * ops.expand_dims(picture, -1) - np.array([3, 2, 1], np.float32)), 0, 1)


def _resizing(size: int) -> np.ndarray:
    """Linear interpolation as a [size, 224] matrix. Converted to ONNX, a resize operation comes out a pixel short."""
    positions = ((np.arange(_SIDE) + 0.5) * size / _SIDE - 0.5).clip(0, size - 1)
    return np.maximum(0, 1 - np.abs(np.arange(size)[:, np.newaxis] - positions)).astype(np.float32)


def trunk(front_end: FrontEnd) -> keras.Model:
    inputs = keras.Input((front_end.bins, front_end.frames))
    return keras.Model(inputs, image_features()(JetPicture()(inputs)), name="trunk")


def head(front_end: FrontEnd) -> keras.Model:
    features = keras.Input((None, None, _FEATURES))
    return keras.Model(features, layers.Dropout(0.2)(layers.GlobalAveragePooling2D()(features)), name="head")


def image_features() -> keras.Model:
    """From RGB between 0 and 1. Layers are named as timm names their weights."""
    picture = keras.Input((_SIDE, _SIDE, 3))
    x = layers.Rescaling((1 / _IMAGENET_DEVIATION).tolist(), (-_IMAGENET_MEAN / _IMAGENET_DEVIATION).tolist())(picture)
    x = layers.Conv2D(32, 3, 2, use_bias=False, name="conv_stem")(layers.ZeroPadding2D(1)(x))
    x = _depthwise(_normalised(x, "bn1"), 1, "blocks.0.0.conv_dw", "blocks.0.0.bn1")
    x = _normalised(_pointwise(x, 16, "blocks.0.0.conv_pw"), "blocks.0.0.bn2", is_linear=True)
    for stage, (width, repeats, stride) in enumerate(_STAGES, 1):
        for repeat in range(repeats):
            name = f"blocks.{stage}.{repeat}"
            y = _normalised(_pointwise(x, 6 * x.shape[-1], f"{name}.conv_pw"), f"{name}.bn1")
            y = _depthwise(y, 1 if repeat else stride, f"{name}.conv_dw", f"{name}.bn2")
            y = _normalised(_pointwise(y, width, f"{name}.conv_pwl"), f"{name}.bn3", is_linear=True)
            x = x + y if repeat else y
    return keras.Model(picture, _normalised(_pointwise(x, _FEATURES, "conv_head"), "bn2"), name="image_features")


def load_imagenet_weights(features: keras.Model, path: Path | None) -> None:
    """From a .safetensors file with timm's names, or from the Hugging Face hub if there is none."""
    tensors = read_tensors(path)
    for layer in (layer for layer in features.layers if layer.weights):
        try:
            if isinstance(layer, layers.BatchNormalization):
                parts = ("weight", "bias", "running_mean", "running_var")
                layer.set_weights([tensors[f"{layer.name}.{part}"] for part in parts])
            else:
                axes = (2, 3, 0, 1) if isinstance(layer, layers.DepthwiseConv2D) else (2, 3, 1, 0)
                layer.set_weights([tensors[f"{layer.name}.weight"].transpose(axes)])
        except (KeyError, ValueError) as error:
            raise KatydidError(f"{path}: does not hold the weights of {WEIGHTS_REPOSITORY} ({layer.name}).") from error


def read_tensors(path: Path | None) -> Mapping[str, np.ndarray]:
    try:
        import huggingface_hub
        import safetensors.numpy
    except ImportError as error:
        raise KatydidError("MobileNet needs two more packages: pip install huggingface_hub safetensors") from error
    try:
        source = path or huggingface_hub.hf_hub_download(WEIGHTS_REPOSITORY, "model.safetensors")
        return safetensors.numpy.load_file(source)
    except Exception as error:  # network, hub and format errors share no narrower base
        raise KatydidError(
            f"{path or WEIGHTS_REPOSITORY}: cannot be loaded ({error}). Download model.safetensors from "
            f"huggingface.co/{WEIGHTS_REPOSITORY} and name it as training.imagenet_weights in project.toml."
        ) from error


def _pointwise(x: Tensor, width: int, name: str) -> Tensor:
    return layers.Conv2D(width, 1, use_bias=False, name=name)(x)


def _depthwise(x: Tensor, stride: int, name: str, norm_name: str) -> Tensor:
    return _normalised(
        layers.DepthwiseConv2D(3, stride, use_bias=False, name=name)(layers.ZeroPadding2D(1)(x)), norm_name
    )


def _normalised(x: Tensor, name: str, *, is_linear: bool = False) -> Tensor:
    x = layers.BatchNormalization(epsilon=1e-5, momentum=0.9, name=name)(x)
    return x if is_linear else layers.ReLU(6)(x)
