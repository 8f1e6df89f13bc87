# Runs jobs in another site through a Globus gatekeeper: one in the foreground, and one as a batch job.
vgrid: 1
vars: {latency: 10 ms}

sites:
  west: {hosts: desk}
  east: {hosts: {gate: {cores: 4}}}
links:
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: $<latency>}

use:
  globus: {component: gram, with: {gatekeepers: gate}}

jobs:
  foreground:
    hosts: desk
    after: globus
    user: grid
    run: grid-proxy-init -q && globus-job-run gate.east /bin/sh -c 'hostname; id -un'
  batch:
    hosts: desk
    after: foreground
    user: grid
    run: |
      set -e
      job=$(globus-job-submit gate.east/jobmanager-fork /bin/sh -c 'sleep 60; hostname')
      until status=$(globus-job-status $job); echo $status; [ $status = DONE ]; do
        [ $status != FAILED ]
        sleep 20
      done
      globus-job-get-output $job
