"""Compare an evolved network with random play and with a rule of our own, on the same episodes."""

from evolarium.leaderboard import compare


def follow_the_pole(observation):
    _, _, angle, angular_velocity = observation
    return int(angle + 0.02 * angular_velocity > 0)


comparison = compare(
    "CartPole",
    ["mlp", "random"],
    runs=5,
    steps=20_000,
    policies={"follow the pole": follow_the_pole},
    out="runs/comparison",
)
print(comparison)
print(f"Report: {comparison.folder / 'report.html'}")
