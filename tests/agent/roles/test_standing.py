import numpy as np
import pytest

from passerby.agent.roles.standing import RoleRule, Sighting, Standing


def roles_over(
    seconds, probability=lambda t: 0.95, x=lambda t: 0, size=lambda t: 80, yaw=lambda t: 0
):
    standing, roles = Standing(RoleRule(0.7, dwell_s=1, leeway=1)), {}
    for t in np.arange(0, seconds, 0.2).round(1).tolist():
        standing.observe(Sighting(t, probability(t), np.array([x(t), 0]), size(t), yaw(t)))
        roles[t] = standing.is_subject
    return [t for t, is_subject in roles.items() if is_subject]


def test_role_is_earned_after_the_dwell_time():
    assert roles_over(2) == [1.0, 1.2, 1.4, 1.6, 1.8]


@pytest.mark.parametrize(
    "behaviour",
    [
        {"x": lambda t: 60 * t},
        {"size": lambda t: 60 * 1.15**t},
        {"x": lambda t: 11 * np.sin(5 * t), "size": lambda t: 80 * 1.04**t},
        {"yaw": lambda t: 50},
        {"probability": lambda t: 0.6},
        {"probability": lambda t: np.nan},
    ],
)
def test_passing_approaching_looking_away_or_doubt_earns_nothing(behaviour):
    assert roles_over(5, **behaviour) == []


def test_role_is_lost_on_doubt_and_must_be_earned_anew():
    kept = roles_over(5, probability=lambda t: 0.05 if 2 <= t < 2.6 else 0.95)
    assert 1.8 in kept
    assert not [t for t in kept if 2.2 <= t < 3.6]
    assert 4.8 in kept
