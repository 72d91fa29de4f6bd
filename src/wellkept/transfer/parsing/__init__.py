"""From a path to text, records and times, whichever program wrote them."""
