"""Every metric of the protocol.

Each is computed for many weightings of the contributors at once. The first weighting counts everyone once and gives
the metric's value; the others are bootstrap draws, and give its interval.
"""
