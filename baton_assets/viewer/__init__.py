"""Looking at a route, an event or a window: as a picture, or in Rerun."""
