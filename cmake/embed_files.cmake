# Writes OUTPUT, a C file with the list FILES as the array TABLE of base/embedded_file.h.

set(text "#include \"base/embedded_file.h\"\n\nconst aotc_embedded_file ${TABLE}[] = {\n")
foreach(path IN LISTS FILES)
    file(READ "${path}" bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND text "    {\"${path}\", \"${bytes}\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${text}    {0}\n};\n")
