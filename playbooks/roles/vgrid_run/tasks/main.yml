---
- name: Check the settings
  ansible.builtin.assert:
    that: [vgrid_experiment is defined, vgrid_results is defined, vgrid_flags is not string]
    fail_msg: Set vgrid_experiment to a file and vgrid_results to a new folder. vgrid_flags is a list.
    quiet: true

- name: Look for earlier results
  ansible.builtin.find:
    paths: ["{{ vgrid_run_results }}"]
    file_type: any
  delegate_to: localhost
  register: vgrid_run_earlier

- name: Check that the results folder holds nothing else
  ansible.builtin.assert:
    that: not vgrid_run_earlier.files or "summary.json" in vgrid_run_earlier.files | map(attribute="path") | map("basename")
    fail_msg: "{{ vgrid_run_results }} is not empty, and results are never overwritten"
    quiet: true

- name: Run, unless the results are there already
  ansible.builtin.include_tasks: run.yml
  when: not vgrid_run_earlier.files
