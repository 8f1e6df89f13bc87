---
- name: Run vgrid doctor
  ansible.builtin.command:
    argv: ["{{ vgrid_prefix }}/bin/vgrid", doctor]
  changed_when: false
  check_mode: false
  register: vgrid_doctor_findings

- name: Show its findings
  ansible.builtin.debug:
    var: vgrid_doctor_findings.stdout_lines
