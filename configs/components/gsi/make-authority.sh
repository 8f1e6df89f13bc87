#!/bin/sh
# Makes the authority, the folder that Globus trusts it by, and the key that all hosts' certificates share.
set -eu
name='/O=Grid/CN=vgrid authority'
# Set-up steps run on the first day of 1971. This lasts until the end of 2049, as Globus misreads later dates.
openssl req -x509 -newkey rsa:2048 -noenc -days 28854 -subj "$name" -keyout ca.key -out ca.pem \
  -addext keyUsage=critical,keyCertSign,cRLSign
openssl genrsa -out host.key 2048

hash=$(openssl x509 -in ca.pem -noout -subject_hash)
mkdir trusted
cp ca.pem "trusted/$hash.0"
printf '%s\n' "access_id_CA X509 '$name'" 'pos_rights globus CA:sign' "cond_subjects globus '\"/O=Grid/*\"'" \
  > "trusted/$hash.signing_policy"
