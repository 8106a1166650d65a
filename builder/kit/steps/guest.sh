# shellcheck shell=sh
# Compiles every C file under /kit into one small static program, /out/program.

export LC_ALL=C
musl=/usr/lib/x86_64-linux-musl

# The kernel's headers, without the C library that Debian keeps beside them.
mkdir include
ln -s /usr/include/linux /usr/include/asm-generic /usr/include/x86_64-linux-gnu/asm include/

cd /kit || exit
# shellcheck disable=SC2046 # the names in a kit hold no spaces
gcc -specs "$musl/musl-gcc.specs" -std=c11 -D_GNU_SOURCE -I. -isystem /build/include \
    ${APPLICATION_ID+"-DAPPLICATION_ID=$APPLICATION_ID"} \
    -Wall -Wextra -Os -fstack-protector-strong -ffunction-sections -fdata-sections \
    -fno-asynchronous-unwind-tables -fno-pie -static -no-pie -s \
    -Wl,--gc-sections,--build-id=none,-z,noexecstack \
    -o /out/program $(find . -name '*.c' | sort)
