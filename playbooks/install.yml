---
- name: Install vgrid
  hosts: vgrid
  gather_facts: false
  any_errors_fatal: true
  roles:
    - vgrid_install
    - vgrid_access
