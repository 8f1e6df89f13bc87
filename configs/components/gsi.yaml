# The Grid Security Infrastructure: one certificate authority, a certificate for each host and user, and a
# grid-mapfile. The certificates are valid from 1971 to 2049. Users call grid-proxy-init themselves.
vgrid: 1
vars:
  hosts: all
  users: grid
accepts:
  users: "[a-z_][a-z0-9_-]{0,31}"

use:
  accounts: {component: accounts, with: {hosts: $<hosts>, users: $<users>}}

setup:
  # It has no parameters, so every use of this component gets the same authority.
  authority:
    needs: {openssl: /usr/bin/openssl}
    run: {from: gsi/make-authority.sh}
  certificates:
    after: authority
    env: {AUTHORITY: /grid/setup/$<full_name>.authority, USERS: $<users>}
    files:
      /tmp/hosts: {hosts: $<hosts>}
    run: {from: gsi/issue.sh}

jobs:
  install:
    hosts: $<hosts>
    after: accounts
    needs: {globus-proxy-utils: /usr/bin/grid-proxy-init}
    env:
      AUTHORITY: /grid/setup/$<full_name>.authority
      ISSUED: /grid/setup/$<full_name>.certificates
      USERS: $<users>
    run: {from: gsi/install.sh}
