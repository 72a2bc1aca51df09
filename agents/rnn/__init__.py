from .family import Rnn

__all__ = ["Rnn"]
