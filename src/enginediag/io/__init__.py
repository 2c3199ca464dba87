"""Reading recordings and manifests."""
