#!/bin/sh
# rsh.sh ADDRESS COMMAND...: a remote shell for the hosts of hosts.py.
name=$HOST_PREFIX${1##*.}
shift
exec ip netns exec "$name" unshare --uts sh -c "echo $name >/proc/sys/kernel/hostname; $*"
