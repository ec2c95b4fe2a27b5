"""quickwood beside its peers: python -m benchmarks --help"""
