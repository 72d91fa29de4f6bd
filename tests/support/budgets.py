"""Counting the round trips of the front doors, most of which are async."""


async def over_budget(far, operations):
    """Runs each operation in turn. Returns the trips of those that took more than their budget."""
    over = {}
    for name, (budget, call) in operations.items():
        before = far.trips
        result = await call()
        assert not isinstance(result, dict) or result.get("success", True), (name, result)
        if (taken := far.trips - before) > budget:
            over[name] = taken
    assert not far.overlaps, "A flight was sent before the last one had been answered."
    return over
