"""Numbers as they are written in sentences."""


def percent(share: float) -> str:
    """A share with as many digits as a reader needs.

    Examples
    --------
    >>> [percent(share) for share in (0.456, 0.0456, 0.00456, 0.00001)]
    ['46%', '4.6%', '0.46%', 'under 0.01%']
    """
    if 0 < share < 1e-4:
        return "under 0.01%"
    return f"{share:.0%}" if share >= 0.0995 else f"{100 * share:.2g}%"
