"""Replaying the end of a log, to see whether a model beats the obvious."""

from lightcf.backtesting.results import Backtest
from lightcf.backtesting.run import backtest

__all__ = ["Backtest", "backtest"]
