---
- name: Find the user and the system
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", user, distribution, platform, ssh_pub_keys]
