# A spawned process never imports this file, so the work is in another.
from benchmarks.large_space.run import main

main()
