"""`pss-fast bench`: speed, latency and memory on this machine, each beside its baseline."""
