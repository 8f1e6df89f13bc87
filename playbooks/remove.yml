---
- name: Remove vgrid
  hosts: vgrid
  gather_facts: false
  roles:
    - vgrid_remove
