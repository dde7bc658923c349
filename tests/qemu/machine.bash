# shellcheck shell=bash
# Boots Debian's kernel in QEMU, with no network card and this machine's files read-only, for what
# this machine's kernel may lack. A script that is in the project's folder sources it.
PATH=$PATH:/usr/sbin:/sbin
# The kernel, its modules, and an NFS server.
unpacked=$PWD/.cache/qemu

apt_as_root() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

# Usage: install_missing PACKAGE...
install_missing() {
  local installed
  installed=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$@" 2>/dev/null |
    grep -cx installed) || true
  ((installed < $#)) || return 0
  echo "Installing $*"
  apt_as_root update || true
  apt_as_root install --yes --no-install-recommends "$@"
}

download_packages() {
  local kernel
  kernel=$(apt-cache depends linux-image-amd64 | grep -om1 'linux-image-[0-9].*') &&
    apt-get -qq -o APT::Sandbox::User=root download "$kernel" busybox-static nfs-kernel-server \
      rpcbind libtirpc3 libwrap0
}

# Only unpacked, since installing them would start servers on this machine.
unpack_packages() (
  echo "Unpacking a kernel and an NFS server into $unpacked"
  rm -rf "$unpacked" && mkdir -p "$unpacked" && cd "$unpacked" || exit
  # The package lists may be missing or old.
  download_packages 2>/dev/null || { apt_as_root update && download_packages; }
  for package in *.deb; do dpkg-deb --extract "$package" . && rm "$package"; done
  release=$(basename lib/modules/*)
  find "lib/modules/$release/kernel/"{drivers/*,sound} -maxdepth 0 ! -name virtio ! -name net \
    ! -name block ! -name infiniband -exec rm -r {} +
  depmod --basedir . "$release"
  mv "boot/vmlinuz-$release" kernel
)

# Usage: pack_initramfs FOLDER 'MODULE...' COMMAND...     Writes the archive to standard output.
pack_initramfs() {
  local modules
  read -ra modules <<<"$2"
  mkdir "$1" "$1/root"
  cp tests/qemu/init.sh "$1/init"
  modprobe --dirname "$unpacked" --set-version "$(basename "$unpacked"/lib/modules/*)" \
    --show-depends --all virtio_pci 9pnet_virtio 9p "${modules[@]}" |
    grep -o 'lib/modules/.*\.ko' | awk '!listed[$0]++' >"$1/modules"
  (cd "$unpacked" && xargs --arg-file "$1/modules" cp --parents --target-directory "$1" bin/busybox)
  printf '%s\n' "${@:3}" >"$1/command"
  (cd "$1" && find . | bin/busybox cpio -o -H newc 2>/dev/null)
}

# Usage: run_in_machine SECONDS 'MODULE...' LAST_WORDS COMMAND...
# The command is the machine's first process. It has passed if it prints LAST_WORDS on a line.
run_in_machine() {
  install_missing qemu-system-x86 kmod iproute2
  [[ -f $unpacked/kernel ]] || unpack_packages
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  pack_initramfs "$scratch/tree" "$2" "${@:4}" >"$scratch/initramfs"
  timeout --foreground "$1" qemu-system-x86_64 -nodefaults -no-reboot -display none \
    -accel tcg -cpu Westmere -smp 2 -m 2G -serial stdio \
    -kernel "$unpacked/kernel" -initrd "$scratch/initramfs" \
    -append 'console=ttyS0 loglevel=1 panic=-1 mitigations=off cryptomgr.notests' \
    -virtfs local,path=/,mount_tag=outside,readonly=on,security_model=none,multidevs=remap \
    </dev/null | sed --unbuffered 's/\r$//' | tee "$scratch/console"
  grep -qx "$3" "$scratch/console"
}
