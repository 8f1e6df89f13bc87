#!/bin/sh
# Puts the certificates where Globus looks for them. Several components may do so at once.
set -eu
exec 9> /run/lock/gsi
flock 9
security=/etc/grid-security
if [ ! -e /run/gsi-installed ]; then
  : > /run/gsi-installed
  mkdir -p $security/certificates
  cp "$AUTHORITY"/trusted/* $security/certificates
  cp "$ISSUED/hosts/$VGRID_HOST.pem" $security/hostcert.pem
  install -m 600 "$AUTHORITY/host.key" $security/hostkey.pem
  : > $security/grid-mapfile
fi

for user in $USERS; do
  entry=$(getent passwd "$user")
  home=${entry%:*}
  folder=${home##*:}/.globus
  [ ! -e "$folder/userkey.pem" ] || continue
  mkdir -p "$folder"
  cp "$ISSUED/users/$user.pem" "$folder/usercert.pem"
  install -m 600 "$ISSUED/users/$user.key" "$folder/userkey.pem"
  chown -R "$user:" "$folder"
  echo "\"/O=Grid/OU=Users/CN=$user\" $user" >> $security/grid-mapfile
done
