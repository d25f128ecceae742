"""The command line, the simulator, training and the benchmark."""
