#!/bin/sh
# Gives this host its key, and each of $USERS a key that its own account accepts everywhere.
set -eu
exec 9> /run/lock/ssh-keys
flock 9
if [ ! -d /run/sshd ]; then
  mkdir /run/sshd
  install -m 600 "$HOST_KEY" /etc/ssh/ssh_host_ed25519_key
  rm -f /etc/ssh/ssh_host_ed25519_key.pub
  echo "* $(cat "$HOST_KEY.pub")" > /etc/ssh/ssh_known_hosts
  # The machine's own settings might lead through a proxy.
  echo 'Host *' > /etc/ssh/ssh_config
fi

for user in $USERS; do
  entry=$(getent passwd "$user")
  home=${entry%:*}
  folder=${home##*:}/.ssh
  # Another component may have given the user a key, for other hosts. Both are kept.
  key=$folder/id_ed25519
  [ ! -e "$key" ] || key=$folder/${USER_KEYS##*/}
  mkdir -p "$folder"
  cp "$USER_KEYS/$user" "$key"
  cat "$USER_KEYS/$user.pub" >> "$folder/authorized_keys"
  echo "IdentityFile $key" >> "$folder/config"
  chown -R "$user:" "$folder"
done
