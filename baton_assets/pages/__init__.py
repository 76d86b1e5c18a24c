"""What Baton's pages and plots share."""
