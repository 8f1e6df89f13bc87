# A Dask cluster, with one thread for each core of a worker. On the clients, `distributed.Client()` finds it.
vgrid: 1
vars:
  scheduler:
  workers:
  clients: $<scheduler>
  user: grid
  flags: []

use:
  accounts: {component: accounts, with: {hosts: &everywhere [$<scheduler>, $<workers>, $<clients>], users: $<user>}}

jobs:
  configure:
    hosts: *everywhere
    needs: {python3-distributed: /usr/bin/dask-worker}
    files:
      /etc/dask/vgrid.yaml:
        - {host: $<scheduler>, as: "scheduler-address: tcp://{name}:8786"}
        - {from: dask/settings.conf}
    run: "true"

services:
  scheduler:
    hosts: $<scheduler>
    after: [accounts, configure]
    user: $<user>
    run: [dask, scheduler, --no-dashboard]
    ready: {port: 8786}
  worker:
    hosts: $<workers>
    after: scheduler
    user: $<user>
    env: {FLAGS: $<flags>}
    run: set -f; exec dask worker --no-dashboard --no-nanny --name "$VGRID_HOST" --local-directory /tmp $FLAGS
    ready: {log: Registered to}
