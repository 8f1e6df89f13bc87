---
galaxy_info:
  author: vgrid
  description: Removes vgrid
  license: GPL-2.0-only
  min_ansible_version: "2.14"
  platforms:
    - name: Debian
dependencies:
  - role: vgrid_settings
