---
galaxy_info:
  author: vgrid
  description: Installs vgrid and its packages
  license: GPL-2.0-only
  min_ansible_version: "2.14"
  platforms:
    - name: Debian
dependencies:
  - role: vgrid_settings
