"""Speed, memory and accuracy against peers. Run one as `python -m benchmarks.NAME`, or all with `make bench`."""
