"""What the words in a file say: names, units, time columns and stated rates."""

import re
from decimal import Decimal

from enginediag.io.clock import Stated, from_interval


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
_FREQUENCY = re.compile(r"freq(?:uency|uenz)?|" + _also_misread("频率"), re.I)
_RATE = (
    r"sampl(?:e|ing)?[ _.-]?(?:rate|freq(?:uency|\.)?)|scan[ _]?rate|samples[ _]per[ _]second|f_?s"
    r"|abtast(?:rate|frequenz)|messrate|fr[eé]quence d.[eé]chantillonnage|"
    + _also_misread("采样频率", "采样率")
)
_INTERVAL = (
    r"delta[ _]?[xt]|dt|(?:sampl(?:e|ing)|time)[ _]?(?:interval|period|step|increment)|wf_increment|"
    + _also_misread("采样间隔")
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
    return bool(_FREQUENCY.fullmatch(name)) or unit.lower() in ("hz", "khz")


def stated_rates(line: str) -> tuple[Stated, ...]:
    """The rates in a line such as `Sample rate: 20 kHz` or `dt = 50 us`.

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
            # LabVIEW's increments are in seconds. Anyone else's need a unit.
            is_labview = re.match("delta|wf_", match["interval"], re.I) and not unit
            found += from_interval(float(number) * (1 if is_labview else seconds_in(unit) or 0), rounding)
        elif hertz := re.fullmatch(
            r"(k?|M)(?i:hz|sa?/s(?:ec)?|sps|samples/s(?:ec(?:ond)?)?|)", unit.replace("K", "k")
        ):
            value = float(number * {"": 1, "k": 1000, "M": 1_000_000}[hertz[1]])
            found += [Stated(value, rounding)] if unit or value != 1 else []
    return tuple(found)
