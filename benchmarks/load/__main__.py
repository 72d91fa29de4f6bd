# A spawned process never imports this file, so the work is in another.
from benchmarks.load.run import main

main()
