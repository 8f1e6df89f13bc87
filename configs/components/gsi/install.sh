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

certificates=$ISSUED/users
[ "$(date +%Y)" -lt 2000 ] || certificates=$certificates/since-2000
for user in $USERS; do
  entry=$(getent passwd "$user")
  home=${entry%:*}
  folder=${home##*:}/.globus
  mapping="\"/O=Grid/OU=Users/CN=$user\" $user"
  grep -qxF "$mapping" $security/grid-mapfile || echo "$mapping" >> $security/grid-mapfile
  mkdir -p "$folder"
  # Hosts that share the home take turns, and the first does the work.
  exec 8>> "$folder/usercert.pem"
  flock 8
  [ ! -s "$folder/usercert.pem" ] || continue
  install -m 600 "$ISSUED/users/$user.key" "$folder/userkey.pem"
  cat "$certificates/$user.pem" >&8
  chown -R "$user:" "$folder"
done
