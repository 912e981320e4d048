# For install scripts: finds the libraries that an installation carries, and copies their notices.

# A Debian package's copyright file, and the texts that it only refers to.
function(install_debian_notices package folder)
    file(REAL_PATH "/usr/share/doc/${package}/copyright" copyright)
    file(INSTALL DESTINATION "${folder}/${package}" TYPE FILE FILES "${copyright}")
    file(READ "${copyright}" text)
    string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" cited "${text}")
    list(REMOVE_DUPLICATES cited)
    foreach(licence IN LISTS cited)
        if(EXISTS "${licence}")
            file(INSTALL DESTINATION "${folder}/common-licenses" TYPE FILE FOLLOW_SYMLINK_CHAIN
                 FILES "${licence}")
        endif()
    endforeach()
endfunction()

# Sets `out_package` to the Debian package that holds the file, or to nothing.
function(find_debian_package file out_package)
    # dpkg knows some of /usr/lib's files only as /lib's.
    string(REGEX REPLACE "^/usr/lib/" "/lib/" alias "${file}")
    execute_process(COMMAND dpkg-query --search "${file}" "${alias}" OUTPUT_VARIABLE owners
                    ERROR_QUIET)
    string(REGEX MATCH "^[^:, ]+" package "${owners}")
    set(${out_package} "${package}" PARENT_SCOPE)
endfunction()

# `folder` may be relative to the prefix. The further arguments are libraries. One that is in no
# Debian package has its notices where oneDNN and conda put them, under its own prefix.
function(install_notices folder)
    cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
    foreach(library IN LISTS ARGN)
        file(REAL_PATH "${library}" library)
        find_debian_package("${library}" package)
        string(REGEX REPLACE "/lib(64)?/[^/]*$" "" prefix "${library}")
        if(package AND EXISTS "/usr/share/doc/${package}/copyright")
            install_debian_notices(${package} "${folder}")
        elseif(EXISTS "${prefix}/share/doc/dnnl")
            file(GLOB notices "${prefix}/share/doc/dnnl/*")
            list(FILTER notices EXCLUDE REGEX "/(README|reference)$")
            file(INSTALL DESTINATION "${folder}/onednn" TYPE FILE FILES ${notices})
        else()
            message(WARNING "The notices of ${library} were not found. Add them to ${folder} "
                    "before you give this installation to others.")
        endif()
    endforeach()
endfunction()

# Sets `out_needed` to what the files load, but for glibc and what comes with that.
function(find_needed_libraries out_needed)
    file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${ARGN} RESOLVED_DEPENDENCIES_VAR needed
         PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s)\\.so")
    set(${out_needed} ${needed} PARENT_SCOPE)
endfunction()
