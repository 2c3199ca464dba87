"""What `enginediag run` shows in place of Snakemake's own output."""
