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
  mkdir -p "$folder"
  # Hosts that share the home take turns, and the first does the work.
  exec 8>> "$folder/authorized_keys"
  flock 8
  if ! grep -qxFf "$USER_KEYS/$user.pub" "$folder/authorized_keys"; then
    # Another component may have given the user a key, for other hosts. Both are kept.
    key=$folder/id_ed25519
    [ ! -s "$folder/authorized_keys" ] || key=$folder/${USER_KEYS##*/}
    cp "$USER_KEYS/$user" "$key"
    echo "IdentityFile $key" >> "$folder/config"
    cat "$USER_KEYS/$user.pub" >&8
    chown -R "$user:" "$folder"
  fi
done
