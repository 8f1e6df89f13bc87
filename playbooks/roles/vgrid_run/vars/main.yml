---
# On the controlling machine, from where ansible-playbook was started.
vgrid_run_file: "{{ [lookup('env', 'PWD'), vgrid_experiment | expanduser] | path_join }}"
vgrid_run_results: "{{ [lookup('env', 'PWD'), vgrid_results | expanduser] | path_join }}"
