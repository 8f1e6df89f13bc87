# The part of `slurm` that keeps the accounts: slurmdbd on MariaDB. Several clusters can share one.
vgrid: 1
vars: {host: , cluster: , members: , folder: , users: , shares: }

use:
  munge: {component: munge, with: {hosts: $<host>}}

setup:
  database:
    needs: {mariadb-server-core: /usr/bin/mariadb-install-db, mariadb-client-core: /usr/bin/mariadb}
    files: {/tmp/mariadb.cnf: &mariadb {from: mariadb.cnf}}
    run: mariadb-install-db --defaults-file=/tmp/mariadb.cnf --datadir="$PWD/data" --skip-test-db && chmod -R a+rX data

services:
  slurmdbd:
    hosts: $<host>
    after: munge
    needs: {slurmdbd: /usr/sbin/slurmdbd, mariadb-server-core: /usr/sbin/mariadbd}
    env: {EMPTY: /grid/setup/$<full_name>.database/data, FOLDER: $<folder>/database}
    files:
      $<folder>/database/mariadb.cnf: *mariadb
      $<folder>/database/slurmdbd.conf: {from: slurmdbd.conf}
    run: {from: slurmdbd.sh}
    ready: {port: 6819}

jobs:
  configure:
    hosts: $<members>
    files:
      $<folder>/accounting.conf:
        - AccountingStorageType=accounting_storage/slurmdbd
        - {host: $<host>, as: "AccountingStorageHost={name}"}
        # A task's use is read when it ends, and is not sampled before.
        - JobAcctGatherType=jobacct_gather/linux
        - JobAcctGatherFrequency=task=0
    run: "true"
  users:
    hosts: $<host>
    after: slurmdbd
    env: {CLUSTER: $<cluster>, USERS: $<users>, SHARES: $<shares>}
    run: {from: add-users.sh}
