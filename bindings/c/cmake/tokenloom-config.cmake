# find_package(tokenloom) gives two targets: tokenloom::tokenloom is the shared library, and
# tokenloom::static the static one. They are found from this file's place, so a prefix can be moved.

if(TARGET tokenloom::tokenloom)
    return()
endif()

get_filename_component(_tokenloom_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(tokenloom::tokenloom SHARED IMPORTED)
add_library(tokenloom::static STATIC IMPORTED)
set_target_properties(tokenloom::tokenloom tokenloom::static PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_tokenloom_prefix}/include")
set_target_properties(tokenloom::tokenloom PROPERTIES
    IMPORTED_LOCATION "${_tokenloom_prefix}/lib/libtokenloom${CMAKE_SHARED_LIBRARY_SUFFIX}")
set_target_properties(tokenloom::static PROPERTIES
    IMPORTED_LOCATION "${_tokenloom_prefix}/lib/libtokenloom.a")

# The linker's option leaves out whatever a program never calls, such as training and chats.
if(APPLE)
    set_target_properties(tokenloom::static PROPERTIES
        INTERFACE_LINK_LIBRARIES "iconv;m"
        INTERFACE_LINK_OPTIONS "LINKER:-dead_strip")
else()
    set_target_properties(tokenloom::tokenloom PROPERTIES IMPORTED_NO_SONAME TRUE)
    set_target_properties(tokenloom::static PROPERTIES
        INTERFACE_LINK_LIBRARIES "pthread;dl;m"
        INTERFACE_LINK_OPTIONS "LINKER:--gc-sections")
endif()

unset(_tokenloom_prefix)
