from .task import GridCoverage

__all__ = ["GridCoverage"]
