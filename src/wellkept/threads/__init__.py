"""Where a run stands: the checkpoints of threads, as opaque bytes. No framework is imported."""
