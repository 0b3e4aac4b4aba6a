"""`train`: from a project to its model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from raven_katydid.conversion.saving import write_model
from raven_katydid.dataset.reviewed import verdicts_added
from raven_katydid.errors import UsageError
from raven_katydid.files import Paths, StrPath, absolute, as_paths
from raven_katydid.model.card import read_card
from raven_katydid.project.folder import load_project, with_time_expansion
from raven_katydid.tensorflow_start import require_tensorflow
from raven_katydid.training.course import Trained, train_project

if TYPE_CHECKING:
    from raven_katydid.plugin.chains import Step


def train(
    folder: StrPath,
    *,
    network: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    from_model: StrPath | None = None,
    verdicts: Paths = (),
    time_expansion: int | None = None,
    extra_steps: Sequence["Step"] = (),
) -> Trained:
    """Prepare what is needed, train, and write `folder`/model. An interrupted run goes on from its last epoch.

    `from_model` starts from that model's weights, and so takes its network, sample rate and band.
    `verdicts` are reviewed tables or results folders, which are added to project.toml.
    `extra_steps` adds augmentations of your own to every chain.
    """
    require_tensorflow()
    base = None if from_model is None else absolute(from_model)
    base_card = read_card(base) if base else None
    if base_card and network not in (None, base_card.network):
        raise UsageError(f"{base}: is a {base_card.network} network, so it cannot be trained as {network}.")
    with verdicts_added(folder, as_paths(verdicts)):
        project = load_project(folder, network=base_card.network if base_card else network, epochs=epochs, seed=seed)
        return train_project(with_time_expansion(project, time_expansion), write_model, base, extra_steps)
