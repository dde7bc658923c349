#!/bin/bash
# Runs inside the machine that scripts/test-nfs boots: starts an NFS server and two clients, and runs
# the file tests with ranks on each.
# Usage: guest.sh UNPACKED_PACKAGES BUILD_FOLDER
set -euo pipefail
packages=$1 build=$2
if (($$ != 1)); then
  echo "$0 changes the machine that it runs on; use scripts/test-nfs" >&2
  exit 2
fi
trap '"$packages/bin/busybox" poweroff -f' EXIT
export PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/run TUTTI_TUNING_PROFILE=none IO_TESTS_BRIEF=1
export TUTTI_NAMES_FOLDER=names TUTTI_INTERFACE=lo

start_server() (
  PATH=$packages/sbin:$packages/usr/sbin:$PATH
  export LD_LIBRARY_PATH=$packages/lib/x86_64-linux-gnu:$packages/usr/lib/x86_64-linux-gnu
  mkdir /run/server /run/rpcbind
  # Small inodes have timestamps in whole seconds, which hide most changes from the clients.
  mke2fs -q -t ext4 -O ^has_journal -I 128 /run/disk 200M >/dev/null 2>&1
  mount -o loop /run/disk /run/server
  mount -t tmpfs tmpfs /var/lib
  mkdir -p /var/lib/nfs/v4recovery
  touch /var/lib/nfs/etab
  mount -t nfsd nfsd /proc/fs/nfsd
  echo $'root:x:0:0::/:\n_rpc:x:0:0::/:' >/run/passwd
  mount --bind /run/passwd /etc/passwd
  rpcbind
  exportfs -i -o rw,fsid=0,no_root_squash,no_subtree_check '*:/run/server'
  rpc.mountd
  rpc.nfsd 4
  # No client has anything to reclaim.
  echo Y >/proc/fs/nfsd/v4_end_grace
  echo Y >/proc/fs/lockd/nlm_end_grace
)

# Usage: start_client NAME NUMBER NFS_3_OPTION
# With a network namespace and a host name of its own, it is a host of its own to the server.
start_client() {
  local name=$1 server=10.0.$2.1 client=10.0.$2.2
  ip netns add "$name"
  ip link add "to-$name" up type veth peer name to-server netns "$name"
  ip address add "$server/24" dev "to-$name"
  printf '%s\n' "address add $client/24 dev to-server" 'link set to-server up' | ip -n "$name" -batch -
  mkdir "/run/$name"-{4,3}
  nsenter --net="/run/netns/$name" unshare --uts sh -ec "
    echo $name >/proc/sys/kernel/hostname
    mount -i -t nfs -o vers=4.2,addr=$server,clientaddr=$client $server:/ /run/$name-4
    mount -i -t nfs -o vers=3,nolock,$3,addr=$server,proto=tcp,mountproto=tcp $server:/run/server /run/$name-3"
}

# Usage: run_test 'FOLDER...' 'LAUNCHER_OPTION...' PROGRAM [ARGUMENT...]
# There is a rank for each folder, which it works in.
run_test() {
  local folders options start=$SECONDS
  read -ra folders <<<"$1"
  read -ra options <<<"$2"
  # shellcheck disable=SC2016 # Each rank's shell expands it.
  if FOLDERS=$1 timeout 300 "$build/bin/mpiexec" -n ${#folders[@]} "${options[@]}" \
    bash -c 'folders=($FOLDERS) && cd "/run/${folders[TUTTI_RANK]}" && exec "$@"' - \
    "$build/tests/io/io_$3" "${@:4}" >/run/output 2>&1; then
    echo "passed: $3 on $1 ($((SECONDS - start)) s)"
  else
    cat /run/output
    echo "FAILED: $3 on $1"
    failures=$((failures + 1))
  fi
}

ln -s /proc/self/fd /dev/fd
mkdir /dev/shm
ip link set lo up
start_server
start_client a 1 rdirplus
# Like any client in a large folder, this one learns nothing about names from a listing.
start_client b 2 nordirplus

failures=0
two_hosts='--host a,b --map-by node --launcher fork --provider tcp --interface lo --fault-seconds 100'
run_test 'a-4 b-4 a-4' '' coherence --threads=multiple
run_test 'a-3 b-3' '' coherence
run_test 'server b-4' '' coherence
run_test 'a-4 server' '' coherence ranks_that_write_to_one_page_lose_nothing \
  resizing_starts_from_what_all_have_written
run_test 'a-4 b-4' "$two_hosts" access
run_test 'a-3 b-3' '' access atomic_accesses_are_never_mixed
run_test 'a-4 b-4' '' faults
run_test 'a-4 b-4' '' representations
run_test 'a-4 b-4' '' threads --threads=multiple
if ((failures == 0)); then echo 'All passed on NFS'; fi
