"""The summary of an analysis in words, for the terminal and the page."""

from typing import Any

import numpy as np

from enginediag.wording import counted

SPEEDS_SHOWN = 6
SOURCES = {"tacho": "the tacho", "channel": "the speed channel", "signal": "the signal alone"}


def headline(found: dict[str, Any]) -> str:
    if found["rpm"] is not None:
        speed = f"{found['rpm']:.1f} rpm"
    else:
        speed = f"{found['cycle_hz']:.3f} Hz cycle rate" if found["cycle_hz"] else "No speed found"
    if not found["cylinders"]:
        return speed
    weak = next((one for one in found["cylinders"] if one["weak"]), None)
    return f"{speed}: {_name(weak)} is weak" if weak else f"{speed}: no weak cylinder"


def _name(one: dict[str, Any]) -> str:
    return f"cylinder {one['cylinder']}" if one["cylinder"] else f"firing {one['firing']} of the cycle"


def subject(found: dict[str, Any]) -> str:
    parts = [
        found["recording"],
        found["channel"] and f"channel {found['channel']}",
        f"{found['duration_s']:.4g} s",
    ]
    rate = f" at {found['sample_rate']:.6g} Hz" if found["sample_rate"] else ""
    return ", ".join(filter(None, parts)) + rate + (" (simulated data)" if found["simulated"] else "")


def _speed(found: dict[str, Any]) -> dict[str, str]:
    curve = found["speed"]
    values, unit, digits = (curve["rpm"], "rpm", 0) if curve["rpm"] else (curve["cycle_hz"], "Hz", 2)
    if not values:
        return {}
    shown = np.unique(np.linspace(0, len(values) - 1, SPEEDS_SHOWN).round().astype(int))
    span = " to ".join(dict.fromkeys(f"{value:.{digits}f}" for value in (min(values), max(values))))
    cycles = counted(len(values), "whole cycle")
    return {
        "Speed": f"{span} {unit} in {cycles}, from {SOURCES[found['speed_source']]}",
        "Over time": ", ".join(f"{values[at]:.{digits}f} at {curve['time_s'][at]:.2f} s" for at in shown),
    }


def findings(found: dict[str, Any]) -> dict[str, str]:
    """A line for each thing that could be measured."""
    lines = _speed(found)
    unit = f" {found['unit']}" if found["unit"] else ""
    if found["rms"] is not None:
        lines["RMS"] = f"{found['rms']:.4g}{unit}"
    if found["kurtosis"] is not None:
        lines["Kurtosis"] = f"{found['kurtosis']:.2f} (3 for Gaussian noise)"
    if found["bands"]:
        orders = (f"{one['order']:.4g} ({one['amplitude']:.3g}{unit})" for one in found["orders"][:5])
        depths = (f"{one['order']:.4g} ({one['depth']:.0%})" for one in found["envelope_orders"][:5])
        per = "" if found["orders_per"] == "revolution" else ", in events a cycle"
        lines["Orders"] = (", ".join(orders) or "none stands out") + per
        lines["Envelope orders"] = (", ".join(depths) or "none stands out") + per
        band = max(found["bands"], key=lambda one: one["peak_db"])
        lines["Around the cycle"] = (
            f"{band['low_hz']:.0f} to {band['high_hz']:.0f} Hz peaks most, "
            f"{band['peak_db']:.1f} dB over its mean"
        )
    varying = {"RMS": found["cycle_variation"]["rms"], "speed": found["cycle_variation"]["speed"]}
    if shares := [f"{name} varies by {share:.2%}" for name, share in varying.items() if share is not None]:
        lines["Between cycles"] = ", ".join(shares)
    for one in found["cylinders"]:
        lines[_name(one).capitalize()] = (
            f"{one['contribution_rpm']:+.1f} rpm a firing, scatter {one['scatter_rpm']:.1f}"
            + (", weak" if one["weak"] else "")
        )
    return lines


def as_text(found: dict[str, Any]) -> str:
    lines = findings(found)
    width = max(map(len, lines), default=0)
    table = [f"  {name:{width}}  {line}" for name, line in lines.items()]
    return "\n".join([subject(found), headline(found), *table, *(f"Note: {w}" for w in found["warnings"])])
