#!/bin/sh
# Installs the header, both libraries and the pkg-config file, as they were last built.
#
# Usage: [DESTDIR=staging] install.sh PREFIX
set -eu
here=$(dirname "$0")
case ${1:?give a prefix, such as /usr/local} in
    /*) prefix=$1 ;;
    # Make leaves a tilde as it is.
    \~/*) prefix=$HOME${1#\~} ;;
    *) prefix=$PWD/$1 ;;
esac
target=${DESTDIR:-}$prefix
case $(uname) in
    Darwin) shared=libtokenloom.dylib system_libraries='-liconv -lm' ;;
    *) shared=libtokenloom.so system_libraries='-lpthread -ldl -lm' ;;
esac

install -d "$target/include" "$target/lib/pkgconfig"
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
Version: $(sed -n 's/^version = "\(.*\)"/\1/p' "$here/../../Cargo.toml")
Cflags: -I\${includedir}
Libs: -L\${libdir} -ltokenloom
Libs.private: $system_libraries
EOF
echo "Installed Tokenloom in $target"
