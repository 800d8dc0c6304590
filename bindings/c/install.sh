#!/bin/sh
# Installs the header, both libraries as they were last built, and the files for pkg-config and CMake.
#
# Usage: [DESTDIR=staging] install.sh PREFIX
set -eu
umask 022
here=$(dirname "$0")
case ${1:?give a prefix, such as /usr/local} in
    /*) prefix=$1 ;;
    # Make leaves a tilde as it is.
    \~/*) prefix=$HOME${1#\~} ;;
    *) prefix=$PWD/$1 ;;
esac
target=${DESTDIR:-}$prefix
case $(uname) in
    Darwin) shared=libtokenloom.dylib static_flags='-Wl,-dead_strip -liconv -lm' ;;
    *) shared=libtokenloom.so static_flags='-Wl,--gc-sections -lpthread -ldl -lm' ;;
esac
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$here/../../Cargo.toml")

install -d "$target/include" "$target/lib/pkgconfig" "$target/lib/cmake/tokenloom"
install -m 644 "$here/tokenloom.h" "$target/include"
install -m 644 "$here/lib/libtokenloom.a" "$target/lib"
install -m 755 "$here/lib/$shared" "$target/lib"
if [ "$shared" = libtokenloom.dylib ]; then
    install_name_tool -id "$prefix/lib/$shared" "$target/lib/$shared"
fi

cat >"$target/lib/pkgconfig/tokenloom.pc" <<EOF
prefix=$(printf %s "$prefix" | sed 's/[ #]/\\&/g')
libdir=\${prefix}/lib
includedir=\${prefix}/include

Name: Tokenloom
Description: Fast, exact tokenizers
Version: $version
Cflags: -I\${includedir}
Libs: -L\${libdir} -ltokenloom
Libs.private: $static_flags
EOF
install -m 644 "$here/cmake/tokenloom-config.cmake" "$target/lib/cmake/tokenloom"
sed "s/@VERSION@/$version/" "$here/cmake/tokenloom-config-version.cmake.in" \
    >"$target/lib/cmake/tokenloom/tokenloom-config-version.cmake"
echo "Installed Tokenloom in $target"
