---
galaxy_info:
  author: vgrid
  description: Runs an experiment and fetches its results
  license: GPL-2.0-only
  min_ansible_version: "2.14"
  platforms:
    - name: Debian
dependencies:
  - role: vgrid_settings
