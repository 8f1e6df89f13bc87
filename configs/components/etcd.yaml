# An etcd cluster. On its members and clients, `etcdctl` talks to all members.
vgrid: 1
vars:
  members:
  clients: []
  flags: []

jobs:
  configure:
    hosts: [$<members>, $<clients>]
    needs: {etcd-client: /usr/bin/etcdctl}
    files:
      /etc/etcd/members: {hosts: $<members>}
      /usr/local/bin/etcdctl: {from: etcd/etcdctl.sh}
    run: "true"
  elected:
    hosts: $<members>
    after: member
    timeout: 10 min
    run: until etcdctl --endpoints "$VGRID_HOST:2379" get health; do sleep 0.1; done

services:
  member:
    hosts: $<members>
    after: configure
    needs: {etcd-server: /usr/bin/etcd}
    files: {/etc/etcd/flags: $<flags>}
    run: {from: etcd/member.sh}
    ready: {port: 2379}
    restart: on-failure
