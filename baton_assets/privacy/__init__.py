"""What must not leave the home, and the scan that looks for it."""
