#!/bin/sh
# Enables the fork job manager, also as the default one, and runs the gatekeeper.
set -eu
for service in jobmanager jobmanager-fork; do
  ln -sf available/jobmanager-fork-poll /etc/grid-services/$service
done
security=/etc/grid-security
exec globus-gatekeeper -f -port 2119 -logfile /grid/work/gatekeeper.log -grid_services /etc/grid-services \
  -gridmap $security/grid-mapfile -x509_cert_dir $security/certificates \
  -x509_user_cert $security/hostcert.pem -x509_user_key $security/hostkey.pem
