# MUNGE, with one key for all hosts.
vgrid: 1
vars:
  hosts: all

setup:
  key:
    needs: {munge: /usr/sbin/mungekey}
    run: [mungekey, --create, --keyfile, munge.key]

services:
  daemon:
    hosts: $<hosts>
    needs: {munge: /usr/sbin/munged}
    env: {KEY: /grid/setup/$<full_name>.key/munge.key}
    run: {from: munge/daemon.sh}
    ready: {log: MUNGE is up}
