"""Reading bash: a batch script, or the text of a job's `command`, `setup` and `prepare`."""
