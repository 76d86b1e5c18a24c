"""The personal details that the test corpus holds."""

VIN = "1HGCM82633A004352"
LATITUDE, LONGITUDE = 48.1371, 11.5754
NOON_UNIX_S = 1_718_968_500
"""Solar noon at that place, at midsummer."""
SECONDS = 108
FACE = (0.1, 0.2, 0.4, 0.7)
