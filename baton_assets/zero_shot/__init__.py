"""Zero-shot baselines: a vision-language model is asked about a fixed draw of windows, and is never trained."""
