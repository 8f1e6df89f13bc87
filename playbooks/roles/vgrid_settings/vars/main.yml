---
vgrid_checkout: "{{ role_path | dirname | dirname | dirname }}"
# Marks the prefix as these roles' own.
vgrid_archive: "{{ vgrid_prefix }}/vgrid.tar"
# Keys, the hostfile and runs in progress, in the home of the user who runs experiments.
vgrid_home: "{{ ansible_facts.user_dir }}/.vgrid"
vgrid_authorized_keys: "{{ ansible_facts.user_dir }}/.ssh/authorized_keys"
vgrid_needs_sudo: "{{ ansible_facts.user_id != 'root' }}"
vgrid_key_comment: vgrid-launcher
