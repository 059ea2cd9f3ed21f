#!/bin/sh
# Prints a file as a C string that is named after it: a.b.json becomes `const char a_b_json[]`.
set -eu

name=$(basename "$1" | tr -c 'A-Za-z0-9\n' _)
bytes=$(od -An -v -tx1 "$1")

echo "const char ${name}[] = {"
echo "$bytes" | sed "s/ \(..\)/'\\\\x\1',/g"
echo "0};"
