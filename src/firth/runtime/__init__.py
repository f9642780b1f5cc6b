"""What a run is given: threads or a cluster, memory, compiled kernels, and a terminal."""
