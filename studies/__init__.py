"""The papers' experiments.

    run_study("conditioning", "runs/conditioning", scale="quick")

Each writes `report.md`, its figures and its measurements into a folder, and goes on from there if rerun.
"""

from .notebook import Notebook
from .study import STUDIES, Study, run_study

__all__ = ["STUDIES", "Notebook", "Study", "run_study"]
