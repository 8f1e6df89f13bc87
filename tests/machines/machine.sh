#!/bin/sh
# Usage: machine.sh NAME YARD KEPT...
# Process 1 of a test machine, in new namespaces. It has its own sshd and folders, and sees only the KEPT parts of
# the test's files. YARD holds its keys and settings.
set -eu
name=$1 yard=$2
shift 2
hostname "$name"
ip link set lo up
mount -t tmpfs -o mode=755 run /run
mkdir /run/sshd /run/outside
mount --rbind / /run/outside
mount --bind "$yard/hosts" /etc/hosts
for folder in /tmp /var/tmp; do mount -t tmpfs own "$folder"; done
for folder in /root /opt /etc/ssh /var/log /var/spool /sys/fs/cgroup; do mount -t tmpfs -o mode=755 own "$folder"; done
for folder in "$@"; do
  mkdir -p "$folder"
  mount --bind "/run/outside$folder" "$folder"
done
cp "/run/outside$yard/host-key" /etc/ssh/ssh_host_ed25519_key
cp "/run/outside$yard/host-key.pub" /etc/ssh/ssh_host_ed25519_key.pub
install -D -m 600 "/run/outside$yard/key.pub" /root/.ssh/authorized_keys
printf '%s\n' 'PidFile none' 'PasswordAuthentication no' 'UsePAM no' 'Subsystem sftp internal-sftp' > /etc/ssh/sshd_config
umount --lazy /run/outside
# Neither a playbook nor a daemon can change the real machine's system files.
for folder in /usr /etc /var/lib /var/cache; do
  mount --rbind "$folder" "$folder"
  mount -o remount,bind,ro "$folder"
done
/usr/sbin/sshd
echo up
# The shell reaps what is left to it.
sleep infinity
