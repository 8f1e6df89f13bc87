---
# Debian's packages stay, as other programs may use them.
- name: Look for the installation
  ansible.builtin.stat:
    path: "{{ vgrid_archive }}"
    get_checksum: false
  register: vgrid_remove_mark

- name: Remove the installation
  ansible.builtin.file:
    path: "{{ vgrid_prefix }}"
    state: absent
  become: "{{ vgrid_needs_sudo }}"
  when: vgrid_remove_mark.stat.exists

- name: Withdraw the first machine's key
  ansible.builtin.lineinfile:
    path: "{{ vgrid_authorized_keys }}"
    regexp: " {{ vgrid_key_comment }}$"
    state: absent

- name: Remove the keys and the cached set-up steps
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["{{ vgrid_home }}", "{{ ansible_facts.user_dir }}/.cache/vgrid"]
