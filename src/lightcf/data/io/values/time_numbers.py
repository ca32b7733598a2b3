"""Times that are written as numbers: Unix times in any unit, `20240131`, and a spreadsheet's day numbers."""

import numpy as np

CALENDAR = 1e8, 4070908800  # 1973 and 2099: Unix times outside these are not those of a log
RECENT = 631152000  # 1990
LATEST_SECONDS = 1e11  # Beyond the year 5000, so larger numbers count a finer unit.
SERIAL_DAYS = 25569, 73051, 2958465  # 1970, 2100 and the last day of 9999
YEAR_9999 = 253370764800, 253402387200
UNITS = 1, 1e3, 1e6, 1e9
# The last day of 9999 in digits, and the largest numbers that fit.
NEVER = 99991231, 99999999, 999912312359, 99991231000000, 99991231235959, 9999999999, 9999999999999, 2.0**63
SAMPLE = 10_000


def to_seconds(numbers: np.ndarray, is_date: bool) -> np.ndarray:
    """Seconds since 1970, with NaN for numbers that mean "never". Those that are no times stay, as an order."""
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    largest = np.fmax.reduce(numbers, initial=0)
    if largest >= min(NEVER):
        numbers[np.isin(numbers, NEVER)] = np.nan
    for unit in (unit for unit in UNITS if largest >= YEAR_9999[0] * unit):
        numbers[(numbers >= YEAR_9999[0] * unit) & (numbers < YEAR_9999[1] * unit)] = np.nan
    _convert_serial_days(numbers, is_date)
    for clock_digits in (0, 2, 4, 6):
        _convert_digits(numbers, clock_digits)
    return _in_seconds(numbers) if np.fmax.reduce(numbers, initial=0) > LATEST_SECONDS else numbers


def in_whole_microseconds(integers: np.ndarray) -> np.ndarray:
    """Cut Unix times in nanoseconds as timestamps are cut. As floats, they could round up to the next microsecond."""
    is_fine = (integers >= int(CALENDAR[0]) * 10**9) & (integers < int(CALENDAR[1]) * 10**9)
    return np.where(is_fine, integers - integers % 1000, integers) if is_fine.any() else integers


def sample_median(numbers: np.ndarray, below: float = np.inf) -> float:
    """The lower median of the numbers `below` a limit, from a sample. NaN if there are none."""
    sample = numbers[:: len(numbers) // SAMPLE + 1]
    if not len(sample := sample[sample < below]):
        sample = numbers[numbers < below]
    return float(np.quantile(sample, 0.5, method="lower")) if len(sample) else np.nan


def _in_seconds(numbers: np.ndarray) -> np.ndarray:
    """Most numbers share a unit. One that is no time in it, but a recent time in another, has that other."""
    median = sample_median(numbers)
    seconds = _divided(numbers, next((unit for unit in UNITS if median / unit <= LATEST_SECONDS), UNITS[-1]))
    odd = np.flatnonzero((seconds < CALENDAR[0]) | (seconds >= CALENDAR[1]))
    for unit in UNITS:
        scaled = _divided(numbers[odd], unit)
        seconds[odd] = np.where((scaled >= RECENT) & (scaled < CALENDAR[1]), scaled, seconds[odd])
    return seconds


def _divided(numbers: np.ndarray, unit: float) -> np.ndarray:
    """A float holds microseconds exactly but not nanoseconds, and an instant must come out the same in every unit."""
    return np.round(numbers / 1e3) / 1e6 if unit == 1e9 else numbers / unit


def _convert_serial_days(numbers: np.ndarray, is_date: bool) -> None:
    """Convert a spreadsheet's day numbers. Whole ones could be an order too, so their column must be one of dates."""
    first, last, never = SERIAL_DAYS
    days = numbers[(numbers > 0) & (numbers < never)]
    if len(days) and first <= days.min() and days.max() < last and (is_date or (days % 1).any()):
        is_serial = numbers < never + 1
        numbers[is_serial] = np.round((numbers[is_serial] - first) * 86400)


def _convert_digits(numbers: np.ndarray, clock_digits: int) -> None:
    """Convert `20240131`, with so many more digits for the clock, if nearly all numbers that long are such dates."""
    scale = 10**clock_digits
    rows = np.flatnonzero((numbers >= 1900_00_00 * scale) & (numbers < 2100_00_00 * scale))
    if not len(rows):
        return
    day, clock = np.divmod(numbers[rows].astype(np.int64), scale)
    clock *= 10 ** (6 - clock_digits)
    year, month, day = day // 10000, day // 100 % 100, day % 100
    hour, minute, second = clock // 10000, clock // 100 % 100, clock % 100
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    is_valid = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months) & (numbers[rows] % 1 == 0)
    is_valid &= (hour < 24) & (minute < 60) & (second < 60)
    as_long = np.count_nonzero((numbers >= (1e7 * scale if clock_digits else 1)) & (numbers < 1e8 * scale))
    if np.count_nonzero(is_valid) >= max(min(0.9 * as_long, as_long - 1), 0.6 * as_long):
        numbers[rows] = np.where(is_valid, days.astype(np.int64) * 86400 + hour * 3600 + minute * 60 + second, np.nan)
