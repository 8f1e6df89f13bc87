---
- name: Check that each machine can run vgrid
  hosts: vgrid
  gather_facts: false
  roles:
    - vgrid_doctor
