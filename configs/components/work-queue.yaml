# Work Queue workers that serve one manager host. There, `makeflow -T wq FILE` runs a workflow on them.
vgrid: 1
vars:
  manager:
  workers:
  user: grid
  port: 9123
  flags: []
accepts:
  port: "[0-9]{1,5}"

use:
  accounts: {component: accounts, with: {hosts: [$<manager>, $<workers>], users: $<user>}}

services:
  worker:
    hosts: $<workers>
    after: accounts
    user: $<user>
    needs: {coop-computing-tools: /usr/bin/work_queue_worker}
    env: {MANAGER: {host: $<manager>}, PORT: $<port>, FLAGS: $<flags>}
    # A worker leaves when it has been idle for a while.
    run: set -f; exec work_queue_worker --workdir /tmp --max-backoff 1 $FLAGS "$MANAGER" "$PORT"
    restart: always
