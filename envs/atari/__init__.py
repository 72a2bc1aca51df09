"""Atari 2600 games. The tasks are in `task`, which the table of tasks imports on first use."""
