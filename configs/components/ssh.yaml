# OpenSSH on every host. Each user, and root, reaches its own account on any other host with no question asked.
vgrid: 1
vars:
  hosts: all
  users: grid
accepts:
  users: "[a-z_][a-z0-9_-]{0,31}"

use:
  accounts: {component: accounts, with: {hosts: $<hosts>, users: [root, $<users>]}}

setup:
  host-key:
    needs: &client {openssh-client: /usr/bin/ssh-keygen}
    run: [ssh-keygen, -q, -t, ed25519, -N, "", -C, "", -f, key]
  user-keys:
    needs: *client
    env: {USERS: [root, $<users>]}
    run: {from: ssh/make-keys.sh}

jobs:
  keys:
    hosts: $<hosts>
    after: accounts
    needs: *client
    env:
      USERS: [root, $<users>]
      HOST_KEY: /grid/setup/$<full_name>.host-key/key
      USER_KEYS: /grid/setup/$<full_name>.user-keys
    run: {from: ssh/install-keys.sh}

services:
  sshd:
    hosts: $<hosts>
    after: keys
    needs: {openssh-server: /usr/sbin/sshd, openssh-sftp-server: /usr/lib/openssh/sftp-server}
    files:
      /run/sshd/$<full_name>.conf: {from: ssh/sshd_config}
    # Where another component has started sshd already, this one only waits for the lock.
    run: [flock, --close, /run/lock/sshd, /usr/sbin/sshd, -D, -e, -f, /run/sshd/$<full_name>.conf]
    ready: {port: 22}
