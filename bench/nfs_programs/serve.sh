#!/bin/sh
# Exports a folder in memory with Linux's own NFS server.
set -e
modprobe nfsd
mkdir -p /data
mount -t tmpfs none /data
mount -t tmpfs none /var/lib/nfs
mkdir /var/lib/nfs/v4recovery
touch /var/lib/nfs/etab
mount -t nfsd none /proc/fs/nfsd
# This is the default on a server with 8 GiB or more.
echo 1048576 > /proc/fs/nfsd/max_block_size
exportfs -o rw,sync,no_root_squash,no_subtree_check,fsid=0 '*:/data'
rpc.mountd -N 2 -N 3
rpc.nfsd -N 3 -G 10 8
