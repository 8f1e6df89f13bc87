#!/bin/sh
# Open MPI's launch agent inside twin-hosts. It is given the host's name first.
shift
on-b "$@"
exec sleep infinity
