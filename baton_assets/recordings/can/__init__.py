"""CAN frames: their signals by the car's DBCs, and the vehicle stream by its opendbc interface."""
