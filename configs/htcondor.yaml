# An HTCondor pool in two sites runs a batch of eight jobs. Debian 12 has no HTCondor, so first unpack Debian 13's:
#   configs/make-root /var/tmp/debian13 trixie condor
vgrid: 1
vars: {root: /var/tmp/debian13, latency: 10 ms}

defaults: {root: $<root>, cores: 2, memory: 4 GiB}
sites:
  west: {hosts: [manager, worker1]}
  east: {hosts: worker2}
links:
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: $<latency>}

use:
  pool: {component: htcondor, with: {manager: manager, workers: "worker[1-2]"}}

jobs:
  batch:
    hosts: manager
    after: pool
    user: grid
    files:
      task.sh: |
        #!/bin/sh
        sleep 60
        echo $(hostname) $(id -un)
      batch.submit: |
        executable = task.sh
        should_transfer_files = yes
        output = out.$(Process)
        log = batch.log
        queue 8
    run: condor_submit batch.submit && condor_wait batch.log && cat out.*
