import keras
import numpy as np
import pytest

from raven_katydid.project.settings import TrainingSettings
from raven_katydid.training.optimizers import optimizer_for


def first_step(name, shape, layer="hidden"):
    """The singular values of the step that follows a gradient with one dominant direction."""
    with keras.name_scope(layer):
        kernel = keras.Variable(np.zeros(shape, np.float32), name="kernel")
    gradient = np.float32(1 + 0.2 * np.random.default_rng(0).standard_normal(shape))
    optimizer_for(TrainingSettings(optimizer=name, learning_rate=1)).apply([gradient], [kernel])
    return np.linalg.svd(kernel.numpy().reshape(-1, shape[-1]), compute_uv=False)


@pytest.mark.parametrize("shape", [(100, 8), (5, 5, 4, 8)])
def test_muon_steps_about_as_far_in_every_direction_for_dense_and_convolution_kernels_alike(shape):
    assert first_step("muon", shape) == pytest.approx(0.2 * np.sqrt(100), rel=0.35)


@pytest.mark.parametrize("shape, layer", [((5, 5, 1, 8), "first"), ((100, 8), "scores")])
def test_the_first_layer_and_the_scores_are_left_to_adam(shape, layer):
    assert first_step("muon", shape, layer) == pytest.approx(first_step("adam", shape, layer), abs=1e-3)
