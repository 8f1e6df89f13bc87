---
# A folder for vgrid alone, with the same name on every machine.
vgrid_prefix: /opt/vgrid
# Installed too: what the experiments run.
vgrid_packages: []
# For each machine: its workers, and the name by which the first machine reaches it.
vgrid_slots: 1
vgrid_address: "{{ ansible_host | default(inventory_hostname) }}"
# For `run.yml`, beside vgrid_experiment and vgrid_results.
vgrid_flags: []
vgrid_longest_run_seconds: 604800
