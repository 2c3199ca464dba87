"""What the rules and scripts share: digests, shards, the cache and publishing. The graph is in rules/."""
