"""Our networks as Koogu architectures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
from koogu.model.architectures import BaseArchitecture

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.errors import UsageError, require_choice
from raven_katydid.model.card import read_card, trainable_front_end
from raven_katydid.networks.assembly import NETWORKS, build_network, load_network, split_features, with_classes
from raven_katydid.networks.mobilenet import load_imagenet_weights
from raven_katydid.networks.spectrogram import Tensor


class Architecture(BaseArchitecture):
    """`stream`, `quasi-densenet`, `mobilenet` or `crnn`, for spectrograms of the given front end.

    With `boxes`, `stream` has two more outputs, which only our own feeders can teach.
    """

    def __init__(
        self,
        network: str,
        front_end: FrontEnd,
        *,
        shapes: bool = True,
        boxes: bool = False,
        imagenet_weights: Path | None = None,
    ) -> None:
        require_choice(network, NETWORKS, "network")
        super().__init__(multilabel=True, name=network)
        self.network, self.front_end, self.shapes, self.imagenet_weights = network, front_end, shapes, imagenet_weights
        self.boxes = boxes

    def __call__(self, input_shape: Sequence[int], num_classes: int, is_training: bool, **kwargs: Any) -> keras.Model:
        """The whole network. Koogu's own version would add a second layer of scores."""
        expected = [self.front_end.bins, self.front_end.frames]
        if list(input_shape) != expected:
            raise UsageError(f"The feeder gives spectrograms of {list(input_shape)}, but the network takes {expected}.")
        return self._build(num_classes)

    def build_network(self, input_tensor: Tensor, is_training: bool, **kwargs: Any) -> Tensor:
        """The features under the scores, for use inside another architecture."""
        network = self._build(1)
        head = network.get_layer("head")
        return head(split_features(network.get_layer("trunk")(input_tensor), head)[0])

    def _build(self, class_count: int) -> keras.Model:
        network = build_network(self.network, self.front_end, class_count, shapes=self.shapes, boxes=self.boxes)
        if self.network == "mobilenet":
            load_imagenet_weights(network.get_layer("trunk").get_layer("image_features"), self.imagenet_weights)
        return network


class FineTuned(Architecture):
    """A trained model, to be trained further on `class_names`."""

    def __init__(self, model: Path, class_names: Sequence[str], *, boxes: bool = False) -> None:
        self.model, self.card, self.class_names = model, read_card(model), class_names
        super().__init__(self.card.network, trainable_front_end(self.card, model), boxes=boxes)

    def _build(self, class_count: int) -> keras.Model:
        return with_classes(load_network(self.model, boxes=self.boxes), self.card.class_names, self.class_names)
