"""What the neural models share: one training loop, their inputs, and their layers."""
