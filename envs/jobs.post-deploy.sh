#!/usr/bin/env bash
# Snakemake runs this in each new environment. Jobs then import the very code that the Snakefile imports.
set -euo pipefail
ln -sfn "$ENGINEDIAG_PACKAGE" "$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/enginediag"
