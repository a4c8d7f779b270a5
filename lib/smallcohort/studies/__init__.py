"""One package for each paper, with the mechanics that no other study uses."""
