#!/bin/sh
# cargo takes one program for rustdoc, with no arguments. The variable holds plain words.
set -f
exec ${RALPH_RUSTDOC:-rustdoc} "$@"
