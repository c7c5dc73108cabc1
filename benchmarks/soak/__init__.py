"""Half an hour of full load on one node: python -m benchmarks.soak [MINUTES]"""
