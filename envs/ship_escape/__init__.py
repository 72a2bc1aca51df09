from .task import ShipEscape

__all__ = ["ShipEscape"]
