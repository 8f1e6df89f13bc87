---
dependencies:
  - role: vgrid_settings
