---
- name: Make a folder for the run
  ansible.builtin.tempfile:
    state: directory
    path: "{{ vgrid_home }}"
    prefix: run-
  register: vgrid_run_folder

- name: Name an archive on the controlling machine
  ansible.builtin.tempfile:
    suffix: .tar
  delegate_to: localhost
  register: vgrid_run_input

# Ansible's copy takes a second for each file.
- name: Copy the experiment's folder
  block:
    - name: Pack it  # noqa: command-instead-of-module
      ansible.builtin.command:
        argv: [tar, --create, --format=posix, --transform, "s|^[.]|input|S",
               --file, "{{ vgrid_run_input.path }}", --directory, "{{ vgrid_run_file | dirname }}", .]
      delegate_to: localhost
      changed_when: true

    - name: Unpack it
      ansible.builtin.unarchive:
        src: "{{ vgrid_run_input.path }}"
        dest: "{{ vgrid_run_folder.path }}"
  always:
    - name: Remove that archive
      ansible.builtin.file:
        path: "{{ vgrid_run_input.path }}"
        state: absent
      delegate_to: localhost

- name: Run the experiment
  ansible.builtin.command:
    argv: >-
      {{ [vgrid_prefix ~ "/bin/vgrid", "run", "input/" ~ vgrid_run_file | basename, "--output", "results",
          "--hostfile", vgrid_home ~ "/hostfile"] + vgrid_flags }}
    chdir: "{{ vgrid_run_folder.path }}"
  environment:
    OMPI_MCA_plm_rsh_agent: "ssh -F {{ vgrid_home }}/ssh_config"
  # The run outlives a broken connection.
  async: "{{ vgrid_longest_run_seconds }}"
  poll: 2
  changed_when: true
  failed_when: false
  register: vgrid_run_outcome

- name: Look for results
  ansible.builtin.stat:
    path: "{{ vgrid_run_folder.path }}/results"
  register: vgrid_run_written

- name: Fetch the results, also of a run that failed
  when: vgrid_run_written.stat.exists
  block:
    - name: Pack them  # noqa: command-instead-of-module
      ansible.builtin.command:
        argv: [tar, --create, --gzip, --ignore-failed-read, --file, results.tgz, --directory, results, .]
        chdir: "{{ vgrid_run_folder.path }}"
        creates: results.tgz

    - name: Copy them here
      ansible.builtin.fetch:
        src: "{{ vgrid_run_folder.path }}/results.tgz"
        dest: "{{ vgrid_run_results }}/results.tgz"
        flat: true

    - name: Unpack them
      ansible.builtin.unarchive:
        src: "{{ vgrid_run_results }}/results.tgz"
        dest: "{{ vgrid_run_results }}"
        remote_src: true
      delegate_to: localhost

    - name: Remove the archive
      ansible.builtin.file:
        path: "{{ vgrid_run_results }}/results.tgz"
        state: absent
      delegate_to: localhost

- name: Remove the run's folder
  ansible.builtin.file:
    path: "{{ vgrid_run_folder.path }}"
    state: absent

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ vgrid_run_outcome.stdout_lines | default([]) + vgrid_run_outcome.stderr_lines | default([vgrid_run_outcome.msg | default('')]) }}"
  failed_when: vgrid_run_outcome.rc | default(3) != 0
