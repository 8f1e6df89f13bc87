#!/bin/sh
# Makes a key pair for each of $USERS.
set -eu
for user in $USERS; do
  [ -e "$user" ] || ssh-keygen -q -t ed25519 -N '' -C "$user" -f "$user"
done
