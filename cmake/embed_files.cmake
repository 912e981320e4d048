# Writes OUTPUT, the C file behind emit/embedded.h, from the list FILES.

set(text "#include \"emit/embedded.h\"\n\nconst aotc_embedded_file aotc_embedded_files[] = {\n")
foreach(path IN LISTS FILES)
    file(READ "${path}" bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND text "    {\"${path}\", \"${bytes}\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${text}    {0}\n};\n")
