"""What leaves the home: releases, and the log of every copy."""
