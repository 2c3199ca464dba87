"""Simulated recordings of a six-cylinder four-stroke diesel, for trying the workflow without an engine.

Combustion, injectors and valves strike the block, whose resonances ring and reach each sensor by a path of
each cylinder's own. Intake and exhaust pulses ring their ducts. Faults change the causes, never the signal.
The numbers are plausible, not measured: accuracy on these recordings says nothing about a real engine.
"""

from enginediag.simulate.firings import FAULTS, FIRING_ORDER
from enginediag.simulate.take import UNITS, is_simulated, simulate_take, true_speed, write_export

__all__ = ["FAULTS", "FIRING_ORDER", "UNITS", "is_simulated", "simulate_take", "true_speed", "write_export"]
