#!/bin/sh
# Stands in for snakemake, which has no default profile in a file.
export SNAKEMAKE_PROFILE="${SNAKEMAKE_PROFILE-slurm}"
exec /usr/bin/snakemake "$@"
