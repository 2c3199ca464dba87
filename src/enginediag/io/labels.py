"""What the words in a file say: names, units, time columns and stated rates."""

import re
from collections.abc import Mapping
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from enginediag.io.clock import Clock, Stated, from_interval


def _also_misread(*words: str) -> str:
    """A pattern for Chinese words, also as they look when GBK is mistaken for a Western encoding."""
    return "|".join([*words, *(word.encode("gbk").decode("latin-1") for word in words)])


_SECONDS = {
    r"s|secs?|seconds?|sek|sekunden?|" + _also_misread("秒"): 1.0,
    r"ms|msecs?|millis|milliseconds?|" + _also_misread("毫秒"): 1e-3,
    r"[uµμ]s|[uµμ]secs?|micros|microseconds?": 1e-6,
    r"ns|nsecs?|nanoseconds?": 1e-9,
    r"min|minutes?": 60.0,
}
_TIME_UNIT = "|".join(_SECONDS)
_UNIT = re.compile(
    r"[mkMuµμn]?(?:V|A|N|Nm|Pa|g|m|Hz|bar|W)(?:/(?:s(?:ec)?(?:\^?2|²)?|m|V))?|[vG]|(?i:"
    + _TIME_UNIT
    + r"|volts?|pa|newtons?|pascals?|rpm|1/min|db\(?[ac]?\)?|psi|deg|counts?|eu|in/s|m/s.{1,3})|°C?|%"
)
_TIME = re.compile(
    r"(?:(?:rel(?:ative)?|abs(?:olute)?|elapsed|sample|date)[ _.]?)?"
    r"(?:t|times?|time[ _]?(?:stamps?|vec(?:tor)?|axis|domain|track)|zeit|temps|tiempo|tempo|tijd|elapsed"
    r"|x[ _-]?(?:values?|axis)|seconds?|milliseconds|microseconds|millis|micros|время|時間|"
    + _also_misread("时间")
    + r")\*?(?:[ _.]?\d+)?",
    re.I,
)
_INDEX = re.compile(
    r"index|idx|n[or]\.?|#|row|sample[ _]?(?:n[or]\.?|number|index|#)|unnamed: 0|__index_level_0__|序号", re.I
)
_FREQUENCY = re.compile(
    r"(?:freq(?:s|uency|uencies|uenz)?|fr[eé]quence|(?:engine )?orders?|ordnung(?:en)?)"
    r"(?:[ _]?(?:domain|axis|vec(?:tor)?|hz))?|" + _also_misread("频率"),
    re.I,
)
_OTHER_AXIS = re.compile(r"angle|winkel|crank|degree|distance|position|revolution|speed|rpm|cycle", re.I)
# The settings that name a file's X axis and its unit.
AXIS_NAME = re.compile(r"(?:wf_)?x[ _]?(?:name|dimension):?", re.I)
AXIS_UNIT = re.compile(r"(?:(?:wf_)?x|horizontal|time)[ _]?units?(?:[ _]?(?:label|string))?:?", re.I)
# A name that ends in one of these states the rate, as in `Time_Sample_Rate`.
_RATE_KEY = re.compile(r"(?:.*_)?(sampl(?:e|ing)_?(?:rate|freq(?:uency)?).*)|sr|srate|sfreq", re.I)
_RATE = (
    r"sampl(?:e|ing)?[ _.-]?(?:rate|freq(?:uency|\.)?)|scan[ _]?rate|samples[ _]per[ _]second|f_?s"
    r"|abtast(?:rate|frequenz)|messrate|fr[eé]quence d.[eé]chantillonnage|"
    + _also_misread("采样频率", "采样率")
)
_INTERVAL = (
    r"delta[ _]?[xt]|dt|(?:sampl(?:e|ing)|time)[ _]?(?:interval|period|step|increment)|wf_increment|"
    r"tinterval|x_?incr(?:ement)?|" + _also_misread("采样间隔")
)
_STATEMENT = re.compile(
    rf"""(?:^|[\t,;|\#%]) [\s"]* (?:(?:actual|data|acquisition|channel|time)[ _])?
    (?-x:(?P<rate>{_RATE})|(?P<interval>{_INTERVAL}))
    [ _]* (?:in\ )? [\[(/]? (?P<before>[A-Za-zµμ/]*) [\])]?
    (?:[\s:=,;|"]|[^\x00-\x7f])*
    (?P<number>
        (?:(?P<thousands>\d{{1,3}}) [ '\xa0] (?!(?P=thousands)\b) \d{{3}}\b | \d+) (?:[.,]\d+)* (?:e[+-]?\d+)?
    )
    [\s,;"]* [\[(]? (?P<after>[A-Za-zµμ/]*)""",
    re.I | re.X,
)


def split_unit(header: str) -> tuple[str, str]:
    """A column's name and its unit.

    >>> split_unit("AI1-2 [Pa]"), split_unit("time_ms"), split_unit("Response (Trigger)")
    (('AI1-2', 'Pa'), ('time', 'ms'), ('Response (Trigger)', ''))
    """
    text = header.replace("\N{FULLWIDTH LEFT PARENTHESIS}", "(").replace(
        "\N{FULLWIDTH RIGHT PARENTHESIS}", ")"
    )
    if parts := re.fullmatch(r"(.+?)\s*\[(?!\d+\])([^\[\]]*)\]", text):
        return parts[1], parts[2].strip()
    if (parts := re.fullmatch(r"(.+?)\s*\((.*)\)", text)) and is_unit(parts[2].strip()):
        return parts[1], parts[2].strip()
    parts = re.fullmatch(rf"(.+?)(?: in |\s*[/,]\s*|[ _])({_TIME_UNIT})", text, re.I)
    return (parts[1], parts[2]) if parts and _TIME.fullmatch(parts[1]) else (header, "")


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text))


def seconds_in(unit: str) -> float | None:
    return next((value for names, value in _SECONDS.items() if re.fullmatch(names, unit, re.I)), None)


def time_unit(name: str, unit: str) -> float | None:
    """Seconds in one unit of a time column, which may be named for its unit alone."""
    return seconds_in(unit or name)


def is_time(name: str, unit: str) -> bool:
    if unit:
        return seconds_in(unit) is not None or (bool(_TIME.fullmatch(name)) and not is_unit(unit))
    return bool(_TIME.fullmatch(name))


def is_index(name: str) -> bool:
    return bool(_INDEX.fullmatch(name))


def is_frequency(name: str, unit: str) -> bool:
    """Whether an axis is that of a spectrum, in hertz or in orders."""
    return bool(_FREQUENCY.fullmatch(name) or _FREQUENCY.fullmatch(unit)) or unit.lower() in ("hz", "khz")


def is_other_axis(name: str) -> bool:
    return bool(_OTHER_AXIS.search(name))


def mend_unit(unit: str) -> str:
    """Libraries that expect UTF-8 lose the three Latin-1 signs in units. Their place tells which it was.

    >>> mend_unit("\ufffdm/s\ufffd"), mend_unit("\ufffdC")
    ('µm/s²', '°C')
    """
    for place, sign in (("(?<=[sm])\ufffd$", "²"), ("^\ufffd(?=[CF]?$)", "°"), ("^\ufffd(?=[A-Za-z])", "µ")):
        unit = re.sub(place, sign, unit)
    return unit


def stated_axis(settings: Mapping[str, object]) -> tuple[str, str]:
    """The name and the unit that a file's settings give its X axis. Either may be empty."""
    name, unit = (
        next((str(value).strip() for key, value in settings.items() if pattern.fullmatch(key)), "")
        for pattern in (AXIS_NAME, AXIS_UNIT)
    )
    name, unit_in_name = split_unit(name)
    return name, split_unit(unit)[1] or unit or unit_in_name


def axis_clock(name: str, unit: str, step: float = 0, times: NDArray[np.float64] | None = None) -> Clock:
    """The clock of an axis in a format whose axes are in seconds, unless they say otherwise."""
    unit = "" if is_time(unit, "") and not seconds_in(unit) else unit  # LabVIEW's default label is `Time`
    if re.fullmatch(r"samples?|points?|index", unit or name, re.I):
        return Clock()
    is_time_axis = seconds_in(unit) if unit else not name or is_time(name, "") or "time" in name.lower()
    if not is_time_axis or is_other_axis(name):
        return Clock(doubt=f"Its samples lie along '{f'{name} {unit}'.strip()}', which is not time.")
    unit_s = seconds_in(unit) or 1.0
    return Clock(from_interval(step * unit_s) if step != 1 or unit_s != 1 else (), times, unit_s)


def settings_clock(settings: Mapping[str, object]) -> Clock:
    """What named settings, such as a file's attributes, say about its rate."""
    name, unit = stated_axis(settings)
    stated: list[Stated] = []
    for key, value in settings.items():
        rate_key = _RATE_KEY.fullmatch(key)
        text = f"{value:.16e}" if isinstance(value, float | int) else value
        stated += stated_rates(f"{(rate_key[1] or 'sample rate') if rate_key else key} = {text}", unit)
    return Clock(tuple(stated), doubt=axis_clock(name, unit).doubt)


def stated_rates(line: str, axis_unit: str = "") -> tuple[Stated, ...]:
    """The rates in a line such as `Sample rate: 20 kHz` or `dt = 50 us`.

    An interval with no unit of its own is in `axis_unit`.

    >>> [stated.hertz for stated in stated_rates("Sample rate [kHz];25,6")]
    [25600.0]
    """
    found: list[Stated] = []
    for match in _STATEMENT.finditer(line):
        # Dates, `Sample rate 2: ...` and units in other scripts would each give a wrong rate.
        if not match["after"] and re.match(r"\s*(?:[-/:=]|[^\x00-\x7f])", line[match.end("number") :]):
            continue
        digits = re.sub(r"[ '\xa0]", "", match["number"])
        unit = match["before"] or match["after"]
        could_be_grouped = re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits) and unit.lower() in (
            "",
            "hz",
            "s/s",
        )
        if could_be_grouped or len(re.findall("[.,]", digits)) > 1:
            continue
        number = Decimal(digits.replace(",", "."))
        if not number:
            continue
        rounding = min(0.05, 0.5 * 10.0 ** int(number.as_tuple().exponent) / float(number))
        if match["interval"]:
            # LabVIEW's and PicoScope's intervals are in seconds. Anyone else's need a unit.
            usual_unit = "s" if re.match("delta|wf_|tinterval", match["interval"], re.I) else ""
            unit_s = seconds_in(unit or (axis_unit if seconds_in(axis_unit) else usual_unit))
            found += from_interval(float(number) * (unit_s or 0), rounding)
        elif hertz := re.fullmatch(
            r"(k?|M)(?i:hz|sa?/s(?:ec)?|sps|samples/s(?:ec(?:ond)?)?|)", unit.replace("K", "k")
        ):
            value = float(number * {"": 1, "k": 1000, "M": 1_000_000}[hertz[1]])
            is_slow = value < (100 if value.is_integer() else 500)
            may_be_speed = is_slow and bool(re.fullmatch("f_?s", match["rate"], re.I))
            found += [Stated(value, rounding, may_be_speed)] if unit or value != 1 else []
    return tuple(found)
