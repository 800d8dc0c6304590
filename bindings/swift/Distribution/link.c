/* Has a Swift program on Linux link the static library that lies beside this file.
 *
 * Swift 6.0 has no binary targets for Linux, and refuses a linker's flags in a package that is taken
 * by version. But it hands the linker what each object file lists in this section, which is how an
 * import links its library. Only the compiler knows where the package was checked out, so the
 * library is named after this file. */

#if defined(__x86_64__)
#define MACHINE "x86_64"
#elif defined(__aarch64__)
#define MACHINE "aarch64"
#else
#error "Tokenloom's package has no library for this processor"
#endif

__attribute__((used, section(".swift1_autolink_entries")))
static const char LIBRARIES[] = "\"" __FILE__ "." MACHINE ".a\"\0-lpthread\0-ldl\0-lm";
