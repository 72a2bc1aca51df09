"""The games that have an id of their own."""

GAMES = {
    "Asteroids": 9412.0,
    "Boxing": 38.4,
    "Centipede": 24_708.0,
    "Defender": 993_010.0,
    "Gravitar": 2350.0,
    "Jamesbond": 6130.0,
    "Kangaroo": 1400.0,
    "Krull": 9086.8,
    "KungFuMaster": 57_400.0,
    "MsPacman": 2568.0,
    "PrivateEye": 12_702.2,
    "Skiing": -9011.0,
    "Solaris": 8324.0,
    "SpaceInvaders": 1001.0,
    "YarsRevenge": 28_838.2,
}
"""Each with the score of mixed-type CGP in Wilson, Cussat-Blanc, Luga and Miller (2018)."""

RESTORABLE_GAMES = frozenset(GAMES)
"""Games for which ALE's saved state is tested to be complete. Any other loads its ROM for every episode."""
