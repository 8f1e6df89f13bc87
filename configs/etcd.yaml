# An etcd cluster takes writes while whichever member leads is crashed or cut off. No acknowledged write may be lost.
#   vgrid sweep etcd.yaml --repeat 100 --until-failure -j 2
vgrid: 1
vars: {faults: 4}
models: {cpu: fixed, schedule: random}
time: {limit: 10 min}

sites:
  a: {hosts: n1}
  b: {hosts: n2}
  c: {hosts: n3}
  office: {hosts: client}
routers: [core]
links:
  a: {between: [a, core], bandwidth: 1 Gbit/s, latency: 5 ms}
  b: {between: [b, core], bandwidth: 1 Gbit/s, latency: 5 ms}
  c: {between: [c, core], bandwidth: 1 Gbit/s, latency: 5 ms}
  office: {between: [office, core], bandwidth: 1 Gbit/s, latency: 1 ms}

use:
  store: {component: etcd, with: {members: "n[1-3]", clients: client}}

jobs:
  faults:
    hosts: client
    after: store
    env: {FAULTS: $<faults>}
    run: {from: programs/etcd-faults.sh}
  writes:
    hosts: client
    after: store
    run: |
      for number in $(seq 100000); do
        [ ! -e faults-over ] || exit 0
        if etcdctl --command-timeout 1s put "key$number" value > /dev/null 2>&1; then echo "key$number" >> acknowledged; fi
        sleep 0.2
      done
  check:
    hosts: client
    after: [faults, writes]
    run: |
      for member in n1 n2 n3; do
        until etcdctl --endpoints $member:2379 get --prefix key --keys-only > $member; do sleep 1; done
        echo "lost: $(grep -cvxFf $member acknowledged) on $member"
      done
      echo "acknowledged: $(wc -l < acknowledged)"

metrics:
  lost: {job: check, pattern: 'lost: (\d+)', take: max, at_most: 0}
  acknowledged: {job: check, pattern: 'acknowledged: (\d+)', better: higher, at_least: 1}
