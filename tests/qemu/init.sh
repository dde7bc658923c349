#!/bin/busybox sh
# shellcheck shell=dash
# The first process of the machine that machine.bash boots. It runs /command, which has an
# argument on each line, among the files of the machine outside.

while read -r module; do busybox insmod "/$module"; done </modules
busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 outside /root
busybox mount -t proc proc /root/proc
busybox mount -t sysfs sysfs /root/sys
busybox mount -t devtmpfs devtmpfs /root/dev
busybox mount -t tmpfs tmpfs /root/run

set --
while read -r argument; do set -- "$@" "$argument"; done </command
exec busybox switch_root /root "$@"
