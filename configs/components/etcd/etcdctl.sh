#!/bin/sh
# Runs etcdctl with all members as its endpoints, unless it is given others.
case " $* " in
  *" --endpoints"*) ;;
  *) export ETCDCTL_ENDPOINTS="${ETCDCTL_ENDPOINTS:-$(sed 's/$/:2379/' /etc/etcd/members | paste -s -d ,)}" ;;
esac
ETCDCTL_API=3 exec /usr/bin/etcdctl "$@"
