"""Parsing of the numbers that users type into the command line and the calculator."""

from decimal import Decimal, DecimalException


def parse_proportion(text: str, *, inclusive: bool = False) -> float:
    """Parse a proportion written as 0.95 or 95%. It may equal 0 or 1 only if `inclusive`.

    Raise `ValueError` with a message that quotes `text` if it is not a number or is out of range.
    """
    text = text.strip()
    is_percentage = text.endswith("%")
    try:
        # Decimal division makes 2.9% the same float as 0.029.
        proportion = float(Decimal(text.removesuffix("%")) / (100 if is_percentage else 1))
    except (DecimalException, ValueError):
        raise ValueError(f"{text!r:.60} is not a number; write it like 0.95 or 95%") from None
    if 0 < proportion < 1 or (inclusive and proportion in (0, 1)):
        return abs(proportion)
    if 1 < proportion < 100 and not is_percentage:
        raise ValueError(f"{text:.60} is not between 0 and 1; write {proportion / 100:.12g} or {text:.60}%")
    rule = "from 0 to 1" if inclusive else "more than 0 and less than 1"
    raise ValueError(f"{text:.60} must be {rule}, like 0.95 or 95%")
