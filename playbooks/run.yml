---
- name: Run an experiment, and fetch its results
  hosts: vgrid[0]
  gather_facts: false
  roles:
    - vgrid_run
