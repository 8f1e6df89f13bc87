# An HTCondor pool: a manager that also takes submissions, and workers that offer their cores and memory.
# Debian 12 has no HTCondor, so there the hosts need a `root` that holds Debian 13's.
vgrid: 1
vars:
  manager:
  workers:
  users: grid
  settings: []

use:
  accounts: {component: accounts, with: {hosts: &everywhere [$<manager>, $<workers>], users: [condor, $<users>]}}

services:
  master:
    hosts: *everywhere
    after: accounts
    needs: {condor: /usr/sbin/condor_master}
    env:
      MANAGER: {host: $<manager>}
    files:
      /etc/condor/workers: {hosts: $<workers>}
      /etc/condor/condor_config.local:
        - {from: htcondor/pool.config}
        - {host: $<manager>, as: "CONDOR_HOST = {name}"}
        - $<settings>
    run: {from: htcondor/master.sh}
    ready: {port: 9618}

jobs:
  ready:
    hosts: $<manager>
    after: master
    timeout: 10 min
    run: {from: htcondor/await-workers.sh}
