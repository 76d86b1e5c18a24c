"""Reading, checking and blurring video files."""
