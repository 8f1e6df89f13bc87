#!/bin/sh
# Issues a certificate for each host in /tmp/hosts, and a key and a certificate for each of $USERS.
set -eu

# issue KEY SUBJECT FILE [OPTION...]
issue() {
  key=$1 subject=$2 file=$3
  shift 3
  openssl req -config /dev/null -CA "$AUTHORITY/ca.pem" -CAkey "$AUTHORITY/ca.key" -days "$days" \
    -key "$key" -subj "$subject" -out "$file" -addext basicConstraints=CA:FALSE \
    -addext keyUsage=critical,digitalSignature,keyEncipherment "$@"
}

mkdir hosts users users/since-2000
days=28854
while read -r host; do
  issue "$AUTHORITY/host.key" "/O=Grid/OU=Hosts/CN=$host" "hosts/$host.pem" \
    -addext "subjectAltName=DNS:$host,DNS:${host%%.*}"
done < /tmp/hosts
for user in $USERS; do
  openssl genrsa -out "users/$user.key" 2048
  issue "users/$user.key" "/O=Grid/OU=Users/CN=$user" "users/$user.pem"
done
# ARC takes every year of two digits to be in this century. This sets the clock of the step's own virtual host.
date --set 2000-01-01 > /dev/null
days=18262
for user in $USERS; do
  issue "users/$user.key" "/O=Grid/OU=Users/CN=$user" "users/since-2000/$user.pem"
done
