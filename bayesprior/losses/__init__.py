"""Losses: how a belief becomes an estimate."""

from bayesprior.losses.base import Absolute, Custom, Loss, Power, Squared, ZeroOne

__all__ = ["Absolute", "Custom", "Loss", "Power", "Squared", "ZeroOne"]
