# The same users on every host: one name, id, group and home each.
vgrid: 1
vars:
  hosts: all
  users: grid
accepts:
  users: "[a-z_][a-z0-9_-]{0,31}"

jobs:
  add:
    hosts: $<hosts>
    env: {USERS: $<users>}
    run: {from: accounts/add.sh}
