#!/bin/sh
# Adds $USERS to this host. Several components may do so at once, with different lists.
set -eu
exec 9> /run/lock/accounts
flock 9
[ -e /etc/shadow ] || install -m 600 /dev/null /etc/shadow

for user in $USERS; do
  [ ! -e "/run/lock/account-$user" ] || continue
  : > "/run/lock/account-$user"
  present=$(getent passwd "$user" | cut -d : -f 3)
  # The system's accounts own files, so they stay. Those of the machine's people give way.
  if [ -z "$present" ] || { [ "$present" -ge 1000 ] && [ "$present" -lt 60000 ]; }; then
    sed -i "/^$user:/d" /etc/passwd /etc/group
    # An id comes from the name, so that all lists agree. A container may have none above 65535.
    sum=$(echo "$user" | cksum)
    id=$((10000 + ${sum%% *} % 49000))
    while grep -q "^[^:]*:[^:]*:$id:" /etc/passwd /etc/group; do id=$((id + 1)); done
    echo "$user:x:$id:$id::/home/$user:/bin/bash" >> /etc/passwd
    echo "$user:x:$id:" >> /etc/group
    install -d -o "$id" -g "$id" "/home/$user"
  fi
  # No password, but not locked either, as sshd would then refuse a key too.
  sed -i "/^$user:/d" /etc/shadow
  echo "$user:*:::::::" >> /etc/shadow
done
