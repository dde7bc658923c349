#!/bin/sh
# A remote shell whose every host is this one.
shift
exec sh -c "$*"
