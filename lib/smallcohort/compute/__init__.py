"""Running tasks: the cache, its keys, workers, a cluster and progress."""
