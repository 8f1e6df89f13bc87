---
# The first machine launches the runs, and so must log in to the others.
- name: Note how this machine is reached
  ansible.builtin.set_fact:
    vgrid_access_entry:
      address: "{{ vgrid_address }}"
      slots: "{{ vgrid_slots }}"
      user: "{{ ansible_facts.user_id }}"
      port: "{{ ansible_port | default(22) }}"
      key: "{{ ansible_facts.ssh_host_key_ed25519_public }}"

- name: Set up the first machine
  when: inventory_hostname == groups.vgrid[0]
  block:
    - name: Make vgrid's folder
      ansible.builtin.file:
        path: "{{ vgrid_home }}"
        state: directory
        mode: "0700"

    - name: Make a key
      ansible.builtin.command:
        argv: [ssh-keygen, -q, -t, ed25519, -N, "", -C, "{{ vgrid_key_comment }}", -f, "{{ vgrid_home }}/key"]
        creates: "{{ vgrid_home }}/key"

    - name: Read its public half
      ansible.builtin.slurp:
        src: "{{ vgrid_home }}/key.pub"
      register: vgrid_access_key

    - name: List the machines
      ansible.builtin.template:
        src: "{{ item }}.j2"
        dest: "{{ vgrid_home }}/{{ item }}"
        mode: "0600"
      loop: [hostfile, known_hosts, ssh_config]

- name: Make ssh's folder
  ansible.builtin.file:
    path: "{{ vgrid_authorized_keys | dirname }}"
    state: directory
    mode: "0700"

- name: Let the first machine log in
  ansible.builtin.lineinfile:
    path: "{{ vgrid_authorized_keys }}"
    regexp: " {{ vgrid_key_comment }}$"
    line: "restrict {{ hostvars[groups.vgrid[0]].vgrid_access_key.content | b64decode | trim }}"
    create: true
    mode: "0600"
