#!/bin/sh
# Crashes the leader of an etcd cluster and cuts it off, in turn. Random numbers come from the run's seed.
set -eu

# Each line of the status has a member's endpoint first, and whether it leads in its fifth field.
find_leader() {
  etcdctl --command-timeout 1s endpoint status 2> /dev/null | awk -F ', ' '$5 == "true" { sub(/:.*/, "", $1); print $1; exit }'
}

for fault in $(seq "$FAULTS"); do
  sleep "0.$(shuf -i 100-999 -n 1)"
  until leader=$(find_leader) && [ -n "$leader" ]; do sleep 0.2; done
  others=$(grep -vxF "$leader" /etc/etcd/members | paste -s -d ,)
  seconds=$(shuf -i 1-3 -n 1)
  if [ $((fault % 2)) = 1 ]; then
    echo "crashing $leader for $seconds s"
    vgrid-event "{hosts: $leader, set: {state: down}, for: $seconds s}"
  else
    echo "cutting off $leader for $seconds s"
    vgrid-event "{partition: [[$leader], [$others]], for: $seconds s}"
  fi
  sleep "$seconds"
done
touch faults-over
