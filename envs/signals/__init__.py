from .task import FrequencyDoubling, LowPass, Signal

__all__ = ["FrequencyDoubling", "LowPass", "Signal"]
