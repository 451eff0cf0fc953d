"""Losses: how a belief becomes an estimate."""

from bayesprior.losses.base import Absolute, Custom, Loss, Power, Squared, ZeroOne
from bayesprior.losses.lopsided import Lopsided

__all__ = ["Absolute", "Custom", "Lopsided", "Loss", "Power", "Squared", "ZeroOne"]
