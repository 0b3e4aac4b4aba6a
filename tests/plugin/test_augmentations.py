import numpy as np
import pytest
import tensorflow as tf
from helpers import front_end

from raven_katydid.dataset.impulse_responses import forest_responses
from raven_katydid.plugin import augmentations as our
from raven_katydid.plugin.chains import Chain, Step, steps_from
from raven_katydid.project.folder import settings_from

IMPULSE = np.eye(1, 2000, 100, np.float32)[0]
ONES = np.ones(2000, np.float32)


def draws(augmentation, example, count=100):
    apply = tf.function(lambda seed: augmentation.apply(tf.constant(example), seed))
    return np.stack([apply(tf.constant([number, 7], tf.int64)) for number in range(count)])


def db(amplitude):
    return 20 * np.log10(amplitude)


def assert_spans(values, low, high):
    """The values keep within the range, and come near both its ends."""
    slack = 0.15 * (high - low)
    assert low - 0.01 <= np.min(values) < low + slack and high - slack < np.max(values) <= high + 0.01


def test_an_echo_is_15_to_24_db_down_and_1_to_6_ms_late_whatever_the_peak():
    echoes = (draws(our.Echo(96_000), 0.1 * IMPULSE) - 0.1 * IMPULSE) / 0.1
    assert echoes.min() == 0
    assert_spans(db(echoes.max(axis=1)), -24, -15)
    assert_spans((echoes.argmax(axis=1) - 100) / 96, 1, 6)


def test_a_ramp_falls_linearly_by_up_to_6_db_towards_either_end():
    ramps = draws(our.VolumeRamp(), ONES)
    assert_spans(db(ramps.min(axis=1)), -6, 0)
    assert ramps.max(axis=1) == pytest.approx(1, abs=1e-6)
    assert np.abs(np.diff(ramps, 2)).max() < 1e-6
    assert 30 < (ramps[:, 0] < ramps[:, -1]).sum() < 70


def test_infused_background_peaks_12_to_18_db_down_and_is_ramped_by_up_to_9():
    added = draws(our.BackgroundInfusion([50 * ONES, -ONES]), 0.5 * IMPULSE) - 0.5 * IMPULSE
    assert_spans(db(abs(added).max(axis=1) / 0.5), -18, -12)
    assert_spans(db(abs(added).min(axis=1) / abs(added).max(axis=1)), -9, 0)
    assert set(np.sign(added[:, 0])) == {-1, 1}


def test_the_peak_of_gaussian_noise_is_15_to_24_db_down():
    added = draws(our.GaussianNoise(), 0.5 * IMPULSE) - 0.5 * IMPULSE
    assert_spans(db(abs(added).max(axis=1) / 0.5), -24, -15)


def test_the_floor_is_replaced_rather_than_added_to():
    floored = draws(our.VariableNoiseFloor(), np.array([[-100, -20]], np.float32))
    assert_spans(floored[:, 0, 0], -105, -85)
    assert floored[:, 0, 1] == pytest.approx(-20, abs=1e-3)


def test_distance_tilts_from_nothing_at_the_lowest_bin():
    tilts = draws(our.AlterDistance(), np.zeros((5, 3), np.float32))
    assert_spans(tilts[:, -1, 0], -6, -3)
    np.testing.assert_allclose(tilts[:, :, 2], tilts[:, -1:, 0] * np.linspace(0, 1, 5), atol=1e-6)


def test_playback_convolves_without_moving_the_call():
    played = draws(our.SimulatedPlayback([np.array([0, 0, 2, 0, 1], np.float32)]), IMPULSE, 1)[0]
    np.testing.assert_allclose(played, IMPULSE + 0.5 * np.roll(IMPULSE, 2), atol=1e-6)


def test_a_forest_response_holds_as_much_energy_in_echoes_as_in_direct_sound():
    for response in forest_responses(96_000, 4):
        assert response.argmax() == 0 and np.sum(response[1:] ** 2) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (
            "focal",
            {
                "Echo": 0.2,
                "VolumeRamp": 0.33,
                "BackgroundInfusion": 0.67,
                "GaussianNoise": 0.0825,
                "VariableNoiseFloor": 1,
                "AlterDistance": 0.33,
            },
        ),
        ("field", {"VolumeRamp": 0.33, "GaussianNoise": 0.75, "VariableNoiseFloor": 1, "AlterDistance": 0.25}),
    ],
)
def test_the_papers_chain_has_the_papers_order_and_rates(kind, expected):
    settings = settings_from({"recipe": "paper", "source": [{"kind": "focal", "path": "."}]}, place="")
    chain = Chain(
        steps_from(getattr(settings.augmentation, kind), front_end(), backgrounds=[ONES], impulse_responses=[IMPULSE])
    )
    seeds = tf.data.Dataset.from_tensor_slices(np.random.default_rng(0).integers(2**62, size=(12_000, 2)))
    chosen = next(iter(seeds.map(lambda seed: tf.stack(chain.decide(seed))).batch(12_000))).numpy()
    assert [type(step.augmentation).__name__ for step in chain.steps] == list(expected)
    assert chosen.mean(axis=0) == pytest.approx(list(expected.values()), abs=0.01)


def test_a_chain_applies_exactly_the_steps_that_it_decides_on():
    chain = Chain([Step(our.VolumeRamp(db=(-6, -3)), 0.5)])
    for seed in tf.constant([[number, 1] for number in range(12)], tf.int64):
        assert bool(chain.decide(seed)[0]) == (np.min(chain.on_waveform(tf.constant(ONES), seed)) < 1)


def test_a_speed_change_moves_pitch_by_a_tenth_either_way_and_keeps_the_length():
    changed = draws(our.SpeedChange(), np.sin(2 * np.pi * 0.1 * np.arange(2000, dtype=np.float32)), 20)
    assert changed.shape == (20, 2000)
    assert set(np.abs(np.fft.rfft(changed)).argmax(axis=1)) == {180, 220}


def test_fixed_noise_has_one_of_the_papers_deviations_even_on_silence():
    assert set(np.round(db(draws(our.FixedGaussianNoise(), 0 * ONES, 20).std(axis=1)))) == {-46, -20}


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_the_katydid_recipes_never_change_speed(recipe):
    written = {"recipe": recipe, "source": [{"kind": "focal", "path": "."}]}
    audio = {"sample_rate": 96_000, "low_hz": 7000, "high_hz": 40_000}
    chains = settings_from(written | {"audio": audio}, place="").augmentation
    assert {one.speed.probability for one in (chains.focal, chains.field, chains.playback)} == {0}
