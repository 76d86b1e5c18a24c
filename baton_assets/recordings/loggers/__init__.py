"""The files of CAN loggers, which hold frames and nothing else."""
