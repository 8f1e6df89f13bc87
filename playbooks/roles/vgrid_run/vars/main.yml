---
# On the controlling machine, from where ansible-playbook was started.
vgrid_run_start: "{{ '.' | realpath }}"
vgrid_run_file: "{{ [vgrid_run_start, vgrid_experiment | expanduser] | path_join }}"
vgrid_run_results: "{{ [vgrid_run_start, vgrid_results | expanduser] | path_join }}"
