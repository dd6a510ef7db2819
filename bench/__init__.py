"""Speed and memory, as ratios beside a peer in one run. See docs/performance.md."""
