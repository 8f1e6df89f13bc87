---
- name: Build vgrid on the controlling machine
  ansible.builtin.command:
    argv: ["{{ vgrid_checkout }}/scripts/pack", "{{ vgrid_checkout }}/build/vgrid.tar"]
  delegate_to: localhost
  run_once: true  # noqa: run-once[task]
  changed_when: false
  check_mode: false
  register: vgrid_install_build

- name: Find the controlling machine's system
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", distribution, platform]
  delegate_to: localhost
  delegate_facts: true
  run_once: true  # noqa: run-once[task]

- name: Check that the build fits this machine
  ansible.builtin.assert:
    that: ansible_facts[item] == hostvars.localhost.ansible_facts[item]
    fail_msg: "vgrid is built on the controlling machine, whose {{ item }} is {{ hostvars.localhost.ansible_facts[item] }}"
    quiet: true
  loop: [architecture, distribution_release]

- name: Look for missing packages
  ansible.builtin.command:
    argv: "{{ ['dpkg-query', '--show', '--showformat=${db:Status-Status}\\n'] + vgrid_install_build.stdout_lines + vgrid_packages }}"
  changed_when: false
  failed_when: false
  check_mode: false
  register: vgrid_install_states

- name: Install the packages
  ansible.builtin.apt:
    name: "{{ vgrid_install_build.stdout_lines + vgrid_packages }}"
    install_recommends: false
    update_cache: true
  become: "{{ vgrid_needs_sudo }}"
  when: vgrid_install_states.rc != 0 or vgrid_install_states.stdout_lines | unique != ["installed"]

- name: Look at the prefix
  ansible.builtin.find:
    paths: "{{ vgrid_prefix }}"
    file_type: any
    hidden: true
    get_checksum: true
  become: "{{ vgrid_needs_sudo }}"
  register: vgrid_install_present

- name: Check that the prefix holds nothing else
  ansible.builtin.assert:
    that: not vgrid_install_present.files or vgrid_install_present.files | selectattr("path", "search", "/vgrid[.]tar$") | list
    fail_msg: "{{ vgrid_prefix }} holds other files; give vgrid_prefix a folder of its own"
    quiet: true

- name: Look at the build
  ansible.builtin.stat:
    path: "{{ vgrid_checkout }}/build/vgrid.tar"
  delegate_to: localhost
  run_once: true  # noqa: run-once[task]
  register: vgrid_install_built

- name: Replace what is installed
  become: "{{ vgrid_needs_sudo }}"
  when: >-
    vgrid_install_built.stat.checksum not in vgrid_install_present.files | map(attribute="checksum", default="")
    or vgrid_install_present.matched < 3
  block:
    - name: Remove the earlier version
      ansible.builtin.file:
        path: "{{ vgrid_prefix }}"
        state: absent
      when: vgrid_install_present.matched > 0

    - name: Copy the build
      ansible.builtin.copy:
        src: "{{ vgrid_checkout }}/build/vgrid.tar"
        dest: "{{ vgrid_prefix }}/"
        mode: "0644"
        directory_mode: "0755"

    - name: Unpack it
      ansible.builtin.unarchive:
        src: "{{ vgrid_archive }}"
        dest: "{{ vgrid_prefix }}"
        remote_src: true
      when: not ansible_check_mode
