"""The six data sets of section 3.2 of Dennis Wilson's thesis."""

from ..evolution.problems.data import Rows, load_split

CREDIT = (
    "The data are from the UCI Machine Learning Repository (Dua and Karra Taniskidou 2017), which names "
    "those who gathered and labelled each set. Breast cancer and diabetes are the copies in the KEEL "
    "repository (Alcala-Fdez and others 2011)."
)
TRAINING_SHARE = 2 / 3
CLASSIFICATION = ("breast cancer", "diabetes", "glass")
DATA_SETS = (*CLASSIFICATION, "abalone", "forest fires", "wine quality")


def load_data_set(name: str) -> tuple[Rows, Rows]:
    """The training rows and the test rows."""
    return load_split(name, TRAINING_SHARE, "training", classifies=name in CLASSIFICATION)
