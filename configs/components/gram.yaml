# Globus gatekeepers with the fork job manager. After grid-proxy-init, a user calls globus-job-run HOST COMMAND.
vgrid: 1
vars:
  gatekeepers:
  clients: all
  users: grid

use:
  gsi: {component: gsi, with: {hosts: [$<gatekeepers>, $<clients>], users: $<users>}}

services:
  gatekeeper:
    hosts: $<gatekeepers>
    after: gsi
    needs:
      globus-gatekeeper: /usr/sbin/globus-gatekeeper
      globus-gram-job-manager: /usr/sbin/globus-job-manager
      globus-gram-job-manager-fork: /usr/share/perl5/Globus/GRAM/JobManager/fork.pm
      globus-gram-job-manager-fork-setup-poll: /etc/grid-services/available/jobmanager-fork-poll
      globus-gram-job-manager-scripts: /usr/share/globus/globus-job-manager-script.pl
      globus-gram-client-tools: /usr/bin/globus-job-run
      globus-gass-cache-program: /usr/bin/globus-gass-cache
      globus-gass-copy-progs: /usr/bin/globus-url-copy
    run: {from: gram/gatekeeper.sh}
    ready: {port: 2119}
