#!/bin/sh
# Runs a set-up step that changes the root at $ROOT, and packs the result. The arguments are the step's command, or
# none for a playbook.
set -eu
own=/run/provision

# In an ordinary user's run, the files of an image have no owners until they are given them.
while read -r owner path; do
  mode=$(stat -c %a "$ROOT/$path")
  chown -h "$owner" "$ROOT/$path"
  [ -L "$ROOT/$path" ] || chmod "$mode" "$ROOT/$path"
done < $own/owners

mkdir -p "$ROOT/dev" "$ROOT/proc" "$ROOT/tmp"
mount --rbind /dev "$ROOT/dev"
mount --rbind /proc "$ROOT/proc"

if [ $# -gt 0 ]; then
  "$@"
else
  cp $own/playbook.yml .
  chmod +x $own/enter
  # Ansible takes the script for ssh.
  LC_ALL=C.UTF-8 ANSIBLE_SSH_EXECUTABLE=$own/enter ANSIBLE_SSH_TRANSFER_METHOD=piped ANSIBLE_SSH_USETTY=false \
    ANSIBLE_REMOTE_TMP=/dev/shm ansible-playbook -i root, playbook.yml
  rm playbook.yml
fi

mkdir /grid/work/.root
cp $own/environment.json /grid/work/.root
tar -C "$ROOT" --numeric-owner --sort=name --exclude='./dev/*' --exclude='./proc/*' -cf /grid/work/.root/root.tar .
