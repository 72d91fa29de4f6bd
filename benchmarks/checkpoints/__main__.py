# A spawned process never imports this file, so the work is in another.
from benchmarks.checkpoints.run import main

main()
