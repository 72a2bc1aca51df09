"""Fair comparisons, and a leaderboard whose every number replays.

`compare` trains methods on equal terms and writes a report. `add` publishes a comparison that kept to the
protocol, `load_board` reads the entries, `verify` replays them, and `open_agent` gives a published champion.
`evolarium.leaderboard.site.build` writes the site; it stands apart because it imports matplotlib and jinja2.
"""

from .board import Board, load_board, open_agent
from .comparison import Comparison, compare, load_comparison
from .methods import Method
from .policies import Sb3Policy, score_policy
from .publishing import add
from .verification import verify

__all__ = [
    "Board",
    "Comparison",
    "Method",
    "Sb3Policy",
    "add",
    "compare",
    "load_board",
    "load_comparison",
    "open_agent",
    "score_policy",
    "verify",
]
