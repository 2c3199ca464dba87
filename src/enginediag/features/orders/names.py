"""The columns of the order features, in their order. Bands are numbered from the lowest."""

BANDS = 6
HARMONICS = 36
NEIGHBOURS = (1, 2)  # harmonics on either side
CRANK_HARMONICS = 12
EVEN_PARTS = (2, 3, 4, 5, 6)
ARC_PARTS = (12, 6, 4, 3)
VARIATION_FROM_HARMONIC = (0, 4, 8, 16, 32)
SHAFT_ORDERS = 4
ORDER_ZONES = tuple(round(0.35 * 1.152**step, 2) for step in range(28))

_BANDS = [f"band_{band}" for band in range(1, BANDS + 1)]

CYCLE_NAMES = (
    *(f"harmonic_{h}_over_{2 * reach}_neighbours" for reach in NEIGHBOURS for h in range(1, HARMONICS + 1)),
    *(f"{trace}_uneven_in_{parts}_parts" for parts in EVEN_PARTS for trace in (*_BANDS, "signal")),
    *(f"timing_uneven_in_{parts}_parts" for parts in EVEN_PARTS),
    *(f"{band}_level" for band in _BANDS),
    *(f"{band}_variation_from_harmonic_{h}" for band in _BANDS for h in VARIATION_FROM_HARMONIC),
    *(f"{extreme}_arc_of_{parts}" for parts in ARC_PARTS for extreme in ("quietest", "loudest")),
)
SHAFT_NAMES = (
    "outer_race_pattern",
    "inner_race_pattern",
    *(f"envelope_line_near_order_{order:g}" for order in ORDER_ZONES[1:-1]),
    *(f"envelope_order_{order}" for order in range(1, SHAFT_ORDERS + 1)),
    *(f"order_{order}" for order in range(1, SHAFT_ORDERS + 1)),
)
CRANK_NAMES = tuple(
    f"crank_harmonic_{h}_{part}" for part in ("cosine", "sine") for h in range(1, CRANK_HARMONICS + 1)
)
FEATURE_NAMES = (*CYCLE_NAMES, *SHAFT_NAMES, *CRANK_NAMES)
